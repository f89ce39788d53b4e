import type { KeyPath } from '../../../../../src/config/yaml/finding.js';
import { isObject, type Json, type JsonObject } from '../../../../../src/core/json.js';
import { parseJson } from '../../../parse-json.js';
import { t } from '../../../words.js';
import {
  type Column,
  type Condition,
  choicesOf,
  type Draft,
  type Example,
  type Item,
  isNumeric,
  matchesAll,
  type Rule,
  testsFor,
  type Values,
  WHOLE_INPUT,
} from './draft.js';
import { objectOf } from './read-manifest.js';
import { partsOf, readValue } from './typed-values.js';

/** Something to show in the form. `place` is the key of a part of the draft, or `KEY/PART` for one of its controls. */
export interface Remark {
  place: string;
  severity: 'error' | 'warning';
  message: string;
}

/** The manifest of a draft. What has no single meaning is left out, and is in `errors`. The server checks the rest. */
export class WrittenTable {
  readonly manifest: JsonObject;
  readonly errors: Remark[] = [];
  /** By a path in the manifest, as JSON. */
  readonly #places = new Map<string, string>();
  /** The rules, examples and other parts that were not written in full. */
  readonly #incomplete = new Set<string>();
  readonly #draft: Draft;
  readonly #fieldsAreSound: boolean;

  constructor(draft: Draft) {
    const { kept, inputs, outputs } = (this.#draft = draft);
    const about = Object.entries({ id: draft.id, version: draft.version, description: draft.description });
    for (const [key, text] of about) if (!text.trim()) this.#refuse(key, t('Fill this in.'));
    for (const key of ['id', 'version', 'description', 'group']) this.#mark([key], key);

    const before = this.errors.length;
    const input_schema = this.#schema(inputs, kept.input_schema, ['input_schema']);
    const whole = objectOf(kept.output_schema);
    const output_schema =
      matchesAll(draft) && outputs.length > 0
        ? defined({ type: 'array', ...whole, items: this.#schema(outputs, whole.items, ['output_schema', 'items']) })
        : this.#schema(outputs, kept.output_schema, ['output_schema']);
    this.#fieldsAreSound = this.errors.length === before;

    const examples = draft.examples.map((example, at) => this.#example(example, ['examples', at]));
    this.manifest = defined({
      ...kept,
      ...Object.fromEntries(about.map(([key, text]) => [key, text === kept[key] ? text : text.trim()])),
      group: draft.group.trim() || undefined,
      input_schema,
      output_schema,
      rules: this.#rules(),
      examples: examples.length > 0 ? examples : undefined,
    });
  }

  /** Where the server's problem belongs. Undefined if it may only follow from one of `errors`. */
  placeOf(path: KeyPath): string | undefined {
    const prefixes = path.map((_, at) => JSON.stringify(path.slice(0, path.length - at)));
    const places = prefixes.flatMap((prefix) => this.#places.get(prefix) ?? []);
    if (!this.#fieldsAreSound && !['id', 'version', 'description', 'group'].includes(String(path[0]))) return undefined;
    if (places.some((place) => this.#incomplete.has(place))) return undefined;
    return places[0] ?? 'table';
  }

  #schema(columns: Column[], original: Json | undefined, path: KeyPath): Json | undefined {
    if (columns.length === 0) return original;
    const names = columns.map(({ name }) => name.trim());
    const properties = columns.map((column, at): [string, JsonObject] => {
      const { key, type, description, choices, kept } = column;
      const name = names[at] as string;
      this.#mark([...path, 'properties', name], key);
      if (!name) this.#refuse(`${key}/name`, t('Fill this in.'));
      else if (names.indexOf(name) < at)
        this.#refuse(`${key}/name`, t('Two fields are named {name}. Rename one.', { name }));
      const listed = type === 'choice' && { enum: this.#list({ ...column, type: 'string' }, choices) };
      return [name, defined({ ...kept, ...listed, description: description.trim() || undefined })];
    });
    const schema = isObject(original) ? original : { type: 'object' };
    const undeclared = [schema.required ?? []]
      .flat()
      .filter((name) => !Object.hasOwn(objectOf(schema.properties), name as string));
    const required = [...new Set([...names.filter((_, at) => columns[at]?.required), ...undeclared])];
    return defined({
      ...schema,
      properties: Object.fromEntries(properties),
      required: required.length > 0 ? required : undefined,
    });
  }

  #rules(): Json {
    const { kept, rules, outputs, otherwise } = this.#draft;
    const fallback = this.#part('default', ['rules', 'default'], () =>
      this.#values(otherwise, outputs, 'default', ['rules', 'default'], isBlank(otherwise, outputs)),
    );
    const isShort = Array.isArray(kept.rules) && fallback === undefined;
    const table = rules.map((rule, at) => this.#rule(rule, isShort ? ['rules', at] : ['rules', 'table', at]));
    return isShort ? table : defined({ ...objectOf(kept.rules), table, default: fallback });
  }

  #rule({ key, name, conditions, output }: Rule, path: KeyPath): JsonObject {
    return this.#part(key, path, () =>
      defined({
        name: name.trim() || undefined,
        when: conditions.length > 0 ? this.#when(conditions, [...path, 'when']) : undefined,
        output: this.#values(output, this.#draft.outputs, key, [...path, 'output'], false) ?? {},
      }),
    );
  }

  #example({ key, input, output, kept }: Example, path: KeyPath): JsonObject {
    const { inputs, outputs } = this.#draft;
    // An example of a refusal may leave out what is required, and has no output.
    const given = kept?.error === undefined ? inputs : inputs.map((column) => ({ ...column, required: false }));
    const unstated = kept !== undefined && kept.output === undefined && isBlank(output, outputs);
    const expected = matchesAll(this.#draft) ? [] : outputs;
    return this.#part(key, path, () =>
      defined({
        ...kept,
        input: this.#values(input, given, `${key}/input`, [...path, 'input'], false) ?? {},
        output: this.#values(output, expected, `${key}/output`, [...path, 'output'], unstated),
      }),
    );
  }

  /** One map of fields where no two conditions clash, as people write it, and `allOf` otherwise. */
  #when(conditions: Condition[], path: KeyPath): JsonObject {
    const parts = conditions.map((condition) => this.#condition(condition));
    const merged = new Map<string, Json>();
    let clash = false;
    for (const [at, part] of parts.entries()) {
      const { key, test } = conditions[at] as Condition;
      this.#mark([...path, 'allOf', at], key);
      for (const [name, value] of Object.entries(part)) {
        const earlier = merged.get(name);
        const joins = test !== 'json' && isBounds(earlier) && isBounds(value) && !(test in earlier);
        clash ||= (earlier !== undefined && !joins) || (name === 'properties' && parts.length > 1);
        merged.set(name, joins ? { ...earlier, ...value } : value);
        this.#mark(joins ? [...path, name, test] : [...path, name], key);
      }
    }
    return clash ? { allOf: parts } : Object.fromEntries(merged);
  }

  #condition({ key, column: chosen, test, items }: Condition): JsonObject {
    const column = this.#draft.inputs.find((input) => input.key === chosen);
    const [{ key: place, text }] = items as [Item];
    if (!column && chosen !== WHOLE_INPUT) {
      this.#refuse(`${key}/field`, t('A condition names no field. Choose one, or remove the condition.'));
      return {};
    }
    if (!testsFor(column).includes(test)) this.#refuse(`${key}/test`, t('This comparison does not suit the field.'));
    if (!column || test === 'json') {
      const written = this.#json(place, text) ?? null;
      if (column) return { [column.name.trim()]: written };
      if (!isObject(written)) this.#refuse(place, t('Write an object, such as {"anyOf": […]}.'));
      return objectOf(written);
    }
    const operand =
      test === 'enum' ? this.#list(column, items) : (this.#try(place, () => readValue(column, text)) ?? null);
    return { [column.name.trim()]: test === 'const' || test === 'enum' ? operand : { [test]: operand } };
  }

  #list(column: Column, items: Item[]): Json[] {
    const filled = items.filter(({ text }) => text.trim());
    const values = (filled.length > 0 ? filled : items.slice(0, 1)).flatMap(
      (item) =>
        this.#try(item.key, () => {
          if (!choicesOf(column) && partsOf(item, isNumeric(column)))
            throw new Error(t('Is this one value, or several?'));
          return readValue(column, item.text);
        }) ?? [],
    );
    return [...new Set(values)];
  }

  #values({ cells, json }: Values, columns: Column[], place: string, path: KeyPath, skip: boolean): Json | undefined {
    if (skip) return undefined;
    if (json !== undefined || columns.length === 0) {
      this.#mark(path, `${place}/json`);
      return this.#json(`${place}/json`, json ?? '');
    }
    const entries = columns.map((column): [string, Json | undefined] => {
      const text = cells[column.key] ?? '';
      const cell = `${place}/${column.key}`;
      this.#mark([...path, column.name.trim()], cell);
      const needed = column.required && !('default' in column.kept);
      return [column.name.trim(), needed || text.trim() ? this.#try(cell, () => readValue(column, text)) : undefined];
    });
    return defined(Object.fromEntries(entries));
  }

  #json(place: string, text: string): Json | undefined {
    if (text.trim()) return this.#try(place, () => parseJson(text, 'JSON'));
    this.#refuse(place, t('Fill this in.'));
    return undefined;
  }

  #part<Written>(place: string, path: KeyPath, write: () => Written): Written {
    const before = this.errors.length;
    this.#mark(path, place);
    const written = write();
    if (this.errors.length > before) this.#incomplete.add(place);
    return written;
  }

  #try(place: string, read: () => Json): Json | undefined {
    try {
      return read();
    } catch (error) {
      this.#refuse(place, (error as Error).message);
      return undefined;
    }
  }

  #refuse(place: string, message: string): void {
    if (this.errors.at(-1)?.place !== place) this.errors.push({ place, severity: 'error', message });
    this.#incomplete.add(place);
  }

  #mark(path: KeyPath, place: string): void {
    this.#places.set(JSON.stringify(path), place);
  }
}

function isBlank({ cells, json = '' }: Values, columns: Column[]): boolean {
  return [json, ...columns.map(({ key }) => cells[key] ?? '')].every((text) => !text.trim());
}

function isBounds(value: Json | undefined): value is JsonObject {
  return isObject(value) && Object.keys(value).every((key) => /^(exclusiveM|m)(in|ax)imum$/.test(key));
}

function defined(entries: Record<string, Json | undefined>): JsonObject {
  return Object.fromEntries(Object.entries(entries).filter(([, value]) => value !== undefined)) as JsonObject;
}
