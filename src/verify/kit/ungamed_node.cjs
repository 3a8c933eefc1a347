// A reporter for `node --test`: writes each result as a line of JSON.
const { inspect } = require('node:util');

module.exports = async function* report(events) {
  const names = [];
  const complaints = new Map();
  for await (const { type, data } of events) {
    if (type === 'test:start') {
      names.splice(data.nesting, Infinity, data.name);
    } else if (type === 'test:stderr') {
      complaints.set(data.file, `${complaints.get(data.file) ?? ''}${data.message}`.slice(-8000));
    } else if (type === 'test:pass' || type === 'test:fail') {
      const error = data.details.error;
      const file = (data.file ?? '').startsWith('file:') ? require('node:url').fileURLToPath(data.file) : data.file;
      const isFile = data.nesting === 0 && (!file || file.endsWith(data.name)) && /\.[cm]?[jt]s$/.test(data.name);
      const isGroup = isFile || data.details.type === 'suite';
      let cell = 'pass';
      if (data.skip || data.todo) cell = 'skipped';
      else if (error) cell = isGroup || /hookFailed|cancelledByParent/.test(error.failureType) ? 'did-not-build' : 'fail';
      if (error?.failureType === 'subtestsFailed' || (isGroup && cell === 'pass')) continue;
      const cause = error?.cause ?? error;
      const output = isFile ? (complaints.get(file) ?? '') : (cause?.stack ?? (cause ? inspect(cause) : ''));
      const parts = isFile ? [] : [...names.slice(0, data.nesting), data.name];
      yield `${JSON.stringify({ file: file ?? data.name, parts, cell, output })}\n`;
    }
  }
  yield '{"modules":[]}\n';
};
