import { withEngineFlag } from './engine-flags.js';

type Compile = (bytes: unknown, ...rest: unknown[]) => Promise<object>;
declare const WebAssembly: { Module: new (bytes: unknown) => object; compile: Compile } | undefined;

/** About how many bytes of a function's code run before V8 optimises it. V8 has no way to ask for the default. */
const USUAL_BUDGET = Number.parseInt(process.versions.v8, 10) < 12 ? 1_800_000 : 13_000_000;
const PARSER_BUDGET = 2 ** 31 - 1;
const PARSER_IMPORT = 'wasm_on_headers_complete';
const MAX_PARSER_BYTES = 256 * 1024;

/**
 * The HTTP parser of `fetch` is one huge WebAssembly function. V8 would optimise it after the first response, which
 * costs more than starting the process did. This puts that off until the parser has done enough work to repay it.
 * A module keeps the budget that it was compiled under, so a skill's own WebAssembly is optimised as usual.
 */
export function deferParserOptimisation(): void {
  if (typeof WebAssembly === 'undefined') return;
  const { Module, compile } = WebAssembly;
  const compileParser = (bytes: Buffer): object =>
    withEngineFlag(
      `--wasm-tiering-budget=${PARSER_BUDGET}`,
      `--wasm-tiering-budget=${USUAL_BUDGET}`,
      () => new Module(bytes),
    );
  WebAssembly.Module = new Proxy(Module, {
    construct: (_, args, target) =>
      isParser(args[0]) ? compileParser(args[0]) : (Reflect.construct(Module, args, target) as object),
  });
  WebAssembly.compile = new Proxy(compile, {
    apply: (_, _this, [bytes, ...rest]: unknown[]) =>
      isParser(bytes) ? new Promise((resolve) => resolve(compileParser(bytes))) : compile(bytes, ...rest),
  });
}

function isParser(bytes: unknown): bytes is Buffer {
  return Buffer.isBuffer(bytes) && bytes.length <= MAX_PARSER_BYTES && bytes.includes(PARSER_IMPORT);
}
