//! Feeds the parser that `PARSER` names.
#![no_main]

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::LazyLock;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

static PARSER: LazyLock<String> = LazyLock::new(|| std::env::var("PARSER").expect("set PARSER"));

/// libFuzzer cannot save an input that overflows a thread's stack, so each is written here first.
static LAST: LazyLock<Option<File>> = LazyLock::new(|| File::create(std::env::var_os("LAST")?).ok());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some(last) = &*LAST {
        last.write_all_at(bytes, 0).and_then(|()| last.set_len(bytes.len() as u64)).expect("LAST cannot be written");
    }
    ungamed::fuzzing::feed(&PARSER, bytes);
});
