import type { Filter } from '../launcher/plan.js';
import { type Architecture, syscallNumber } from '../launcher/syscall-numbers.js';
import type { Refusal, Rule, Test } from './seccomp-rules.js';

interface Instruction {
  code: number;
  value: number | 'own pid';
  /** How many instructions a comparison skips. */
  ifEqual?: number;
  ifNot?: number;
}

const LOAD = 0x20;
const AND = 0x54;
const COMPARE = 0x15;
const RETURN = 0x06;

/** Offsets in the kernel's `struct seccomp_data`. */
const FIELD = { number: 0, architecture: 4, arguments: 16 };
const AUDIT_ARCH: Record<Architecture, number> = { x64: 0xc000003e, arm64: 0xc00000b7 };
const ERRNO: Record<Exclude<Refusal, 'SUPERVISED'>, number> = {
  IGNORED: 0,
  EPERM: 1,
  EACCES: 13,
  EINVAL: 22,
  ENOTTY: 25,
  ENOSYS: 38,
  ENOPROTOOPT: 92,
  EOPNOTSUPP: 95,
  EAFNOSUPPORT: 97,
};

const ALLOW: Instruction = { code: RETURN, value: 0x7fff0000 };
const NOTIFY: Instruction = { code: RETURN, value: 0x7fc00000 };
const KILL_PROCESS: Instruction = { code: RETURN, value: 0x80000000 };

/** Compiles rules to classic BPF. */
export function compileFilter(rules: Rule[], architecture: Architecture): Filter {
  return encode([
    // The same number means another call in the 32-bit convention, which a 64-bit process can also use.
    { code: LOAD, value: FIELD.architecture },
    { code: COMPARE, value: AUDIT_ARCH[architecture], ifEqual: 1 },
    KILL_PROCESS,
    { code: LOAD, value: FIELD.number },
    ...rules.flatMap((rule) => compileRule(rule, architecture)),
    refusal('ENOSYS'),
  ]);
}

function compileRule({ calls, when, allow, refuse }: Rule, architecture: Architecture): Instruction[] {
  const numbers = calls.flatMap((call) => syscallNumber(call, architecture) ?? []);
  if (numbers.length === 0) return [];
  const decision = [...allow.flatMap((tests) => ifAll(tests, [ALLOW])), refusal(refuse)];
  // A test replaces the call's number, which later rules compare.
  const verdict = when ? [...ifAll(when, decision), { code: LOAD, value: FIELD.number }] : decision;
  const matches = numbers.map((value, index): Instruction => {
    const later = numbers.length - 1 - index;
    return { code: COMPARE, value, ifEqual: later, ifNot: later === 0 ? verdict.length : 0 };
  });
  return [...matches, ...verdict];
}

/** A test that fails skips to whatever follows these instructions. */
function ifAll(tests: Test[], outcome: Instruction[]): Instruction[] {
  return tests.reduceRight<Instruction[]>(
    (rest, { argument, upperHalf, mask, equals }) => [
      { code: LOAD, value: FIELD.arguments + argument * 8 + (upperHalf ? 4 : 0) },
      ...(mask === undefined ? [] : [{ code: AND, value: mask }]),
      { code: COMPARE, value: equals, ifNot: rest.length },
      ...rest,
    ],
    outcome,
  );
}

function refusal(name: Refusal): Instruction {
  return name === 'SUPERVISED' ? NOTIFY : { code: RETURN, value: 0x50000 | ERRNO[name] };
}

function encode(instructions: Instruction[]): Filter {
  const bytes = Buffer.alloc(instructions.length * 8);
  const pidOffsets: number[] = [];
  for (const [index, { code, value, ifEqual = 0, ifNot = 0 }] of instructions.entries()) {
    const offset = index * 8;
    bytes.writeUInt16LE(code, offset);
    // These throw for a jump of more than 255, where a silent wrap would change the rules.
    bytes.writeUInt8(ifEqual, offset + 2);
    bytes.writeUInt8(ifNot, offset + 3);
    if (value === 'own pid') pidOffsets.push(offset + 4);
    else bytes.writeUInt32LE(value, offset + 4);
  }
  return { program: bytes.toString('base64'), pidOffsets };
}
