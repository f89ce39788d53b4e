export { code } from './code/kind.js';
export { http } from './http/kind.js';
export { instructions } from './instructions/kind.js';
export { mcp } from './mcp/kind.js';
export { rules } from './rules/kind.js';
export { script } from './script/kind.js';
export { shell } from './shell/kind.js';
export { workflow } from './workflow/kind.js';
