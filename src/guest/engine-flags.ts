// This file imports nothing, since it runs before the heap's flags are reset.
type V8 = Pick<typeof import('node:v8'), 'setFlagsFromString'>;

const { setFlagsFromString } = flagsBinding() ?? (require('node:v8') as V8);

export function setEngineFlag(flag: string): void {
  setFlagsFromString(flag);
}

/** Runs `work` under a flag, and then sets `usual`, the flag's default. */
export function withEngineFlag<Result>(flag: string, usual: string, work: () => Result): Result {
  setEngineFlag(flag);
  try {
    return work();
  } finally {
    setEngineFlag(usual);
  }
}

/** `node:v8` loads all of the stream modules, which would be compiled from source at this point. */
function flagsBinding(): V8 | undefined {
  const legacy = process as unknown as { binding(name: string): V8; noDeprecation?: boolean; permission?: object };
  // From version 24, Node keeps its precompiled modules under the heap's flags. Its permission model refuses bindings.
  if (Number.parseInt(process.versions.node, 10) >= 24 || legacy.permission) return undefined;
  legacy.noDeprecation = true;
  const binding = legacy.binding('v8');
  delete legacy.noDeprecation;
  return binding;
}
