import type { JsonObject } from '../../../core/json.js';
import { foldName, nearest } from '../../../core/nearest.js';
import { show } from '../../../schema/values.js';
import { type Command, findNamed, isFlag, isList, type Parameter, UsageFault } from './command.js';
import { labelOf, readBoolean, valueOf } from './values.js';
import type { Word } from './words.js';

/** Phones turn two hyphens into a dash. A dash before other letters than Latin ones is more likely prose. */
const DASHED = /^(?:--|－－|[—–]{1,2}(?=[a-z]))(\p{L}[^\s:：=＝]*|[_$][^\s:：=＝]*)(?:[:：=＝](.*))?$/isu;
const LABELLED = /^([\p{L}_][\p{L}\p{N}_.-]*)[:：=＝](.*)$/su;
const MAX_FREE_NAMES = 100;

interface Naming {
  name: string;
  /** Undefined where it is the next word, or where a flag has none. */
  value: string | undefined;
  dashed: boolean;
}

/** Makes a skill's input of the words after a command's name. Throws `UsageFault`. */
export function bind(command: Command, words: readonly Word[]): JsonObject {
  const binding = new Binding(command);
  binding.read(words);
  return binding.input();
}

export function namingOf({ text, quoted, source }: Word): Naming | undefined {
  if (quoted) return undefined;
  const dashed = DASHED.exec(text);
  const [, name, value] = dashed ?? LABELLED.exec(text) ?? [];
  if (name === undefined) return undefined;
  // Not `https://`, even where a field is named `https`. In quotes, `//` starts a value like any other.
  if (!dashed && source.startsWith('//', name.length + 1)) return undefined;
  // `city: Oslo` has its value in the next word, but `city:""` and `--city=` have an empty one.
  return { name, value: source === text && value === '' && /[:：]$/.test(text) ? undefined : value, dashed: !!dashed };
}

class Binding {
  readonly #command: Command;
  readonly #parameters: Parameter[];
  readonly #given = new Map<Parameter, string[]>();
  readonly #loose: Word[] = [];

  constructor(command: Command) {
    this.#command = command;
    this.#parameters = [...command.parameters];
  }

  read(words: readonly Word[]): void {
    for (let at = 0; at < words.length; at++) {
      const word = words[at] as Word;
      if (word.source === '--' && !this.#inRunningText()) {
        for (const value of words.slice(at + 1)) this.#loose.push(value);
        break;
      }
      const naming = namingOf(word);
      const taken = naming && this.#take(naming, words[at + 1]);
      if (taken) at += taken - 1;
      else this.#loose.push(word);
    }
    this.#place();
  }

  input(): JsonObject {
    const missing = this.#parameters.filter((parameter) => parameter.required && !this.#given.has(parameter));
    if (missing.length > 0) {
      throw new UsageFault(`${missing.map(labelOf).join(' and ')} ${missing.length === 1 ? 'is' : 'are'} missing.`);
    }
    const entries = this.#parameters.flatMap((parameter) => {
      const texts = this.#given.get(parameter);
      const value = texts ? valueOf(parameter, texts) : structuredClone(parameter.own.default);
      return value === undefined ? [] : [[parameter.field, value] as const];
    });
    return { ...Object.fromEntries(entries), ...structuredClone(this.#command.fixed) };
  }

  /** Gives how many words it took: none, where the word only looks like a name. */
  #take({ name, value, dashed }: Naming, next: Word | undefined): number {
    // In a sentence, `model: the old one` is prose.
    if (!dashed && value === undefined && this.#inRunningText()) return 0;
    const parameter = findNamed(this.#parameters, name) ?? this.#freeName(name);
    if (!parameter) {
      if (!dashed) return 0;
      const negated = /^no-/i.test(name) && value === undefined && findNamed(this.#parameters, name.slice(3));
      if (!negated || !negated.types.includes('boolean')) throw this.#unknown(name);
      return this.#give(negated, 'false', 1);
    }
    if (value !== undefined) return this.#give(parameter, value, 1);
    if (dashed && isFlag(parameter)) {
      if (!next || next.quoted || readBoolean(next.text) === undefined) return this.#give(parameter, 'true', 1);
      if (this.#parameters.some(({ rest }) => rest)) {
        const advice = `Write --${name}=true or --${name}=false.`;
        throw new UsageFault(`${show(next.text)} may be the value of --${name}, or part of the text. ${advice}`);
      }
    }
    if (next && next.source !== '--' && !namingOf(next)?.dashed) return this.#give(parameter, next.text, 2);
    throw new UsageFault(`--${parameter.name} needs a value. Write one that starts with dashes as --${name}=VALUE.`);
  }

  #give(parameter: Parameter, text: string, taken: number): number {
    const texts = this.#given.get(parameter) ?? [];
    texts.push(text);
    this.#given.set(parameter, texts);
    return taken;
  }

  #freeName(name: string): Parameter | undefined {
    const { takesAnyName, fixed } = this.#command;
    if (!takesAnyName || this.#parameters.length >= MAX_FREE_NAMES) return undefined;
    if (Object.keys(fixed).some((key) => foldName(key) === foldName(name))) return undefined;
    const parameter = untyped(name);
    this.#parameters.push(parameter);
    return parameter;
  }

  #openPlaces(): Parameter[] {
    return this.#parameters.filter((parameter) => parameter.positional && !this.#given.has(parameter));
  }

  #inRunningText(): boolean {
    const places = this.#openPlaces();
    return places.at(-1)?.rest === true && this.#loose.length >= places.length;
  }

  /** Words without a name fill, in order, the places that were not named. */
  #place(): void {
    const places = this.#openPlaces();
    for (const [index, parameter] of places.entries()) {
      const words = this.#loose.slice(index, parameter.rest ? undefined : index + 1);
      if (words.length === 0) return;
      const single = words.length === 1 || isList(parameter);
      this.#given.set(parameter, single ? words.map(({ text }) => text) : [runningText(words)]);
      if (parameter.rest) return;
    }
    const surplus = this.#loose[places.length];
    if (!surplus) return;
    const naming = namingOf(surplus);
    if (naming && this.#near(naming.name) !== undefined) throw this.#unknown(naming.name);
    const advice = this.#parameters.some(({ positional }) => positional) ? 'Put' : 'Name each value, and put';
    throw new UsageFault(`${show(surplus.text)} belongs to no argument. ${advice} quotes around one that has spaces.`);
  }

  #near(name: string): string | undefined {
    const names = this.#parameters.map((parameter) => parameter.name);
    return nearest(name, names)[0];
  }

  #unknown(name: string): UsageFault {
    const near = this.#near(name);
    return new UsageFault(`There is no option ${show(`--${name}`)}.${near ? ` Did you mean --${near}?` : ''}`);
  }
}

/** A parameter of which no schema says anything. */
export function untyped(name: string): Parameter {
  return {
    name,
    field: name,
    types: [],
    itemTypes: [],
    choices: [],
    required: false,
    takesFiles: false,
    positional: false,
    rest: false,
    description: undefined,
    format: undefined,
    default: undefined,
    own: {},
  };
}

function runningText(words: Word[]): string {
  return words.map(({ gap, source }, index) => (index === 0 ? source : gap + source)).join('');
}
