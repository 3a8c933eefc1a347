- id: ungamed
  name: ungamed
  description: Stops a commit that weakens a check with nothing to account for it.
  entry: ungamed diff --staged HEAD
  language: rust
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"
