import { type KeyPath, quote } from '../../../../config/yaml/finding.js';
import type { Json, JsonObject } from '../../../../core/json.js';
import { foldName, nearest } from '../../../../core/nearest.js';
import type { Problem } from '../../../../core/problem.js';
import type { Skill } from '../../../../core/skill.js';
import { typedChild } from '../../../../core/typed-text.js';
import { asTyped } from '../../../../schema/as-typed.js';
import { refusesUndeclared } from '../../../../schema/input.js';
import { Shape } from '../../../../schema/shape.js';
import { isContainer, show, TYPE_TESTS } from '../../../../schema/values.js';
import { untyped } from '../bind.js';
import { type Command, findNamed, isList, type Parameter } from '../command.js';
import { anyItem, anyProperty, type Field, fieldsOf } from '../fields.js';
import { parseTemplate } from '../template.js';
import { strayPaths } from '../template-paths.js';
import type { Argument, Definition } from './commands-file.js';

export interface Fit {
  command: Command;
  /** With any of these, the command must not run. */
  problems: Problem[];
}

/** Joins a command with one version of its skill, and finds where the two disagree. */
export function fitCommand(definition: Definition, skill: Skill): Fit {
  return new Fitting(definition, skill).fit();
}

class Fitting {
  readonly #definition: Definition;
  readonly #skill: Skill;
  readonly #shape: Shape;
  readonly #fields: Field[];
  readonly #problems: Problem[] = [];

  constructor(definition: Definition, skill: Skill) {
    this.#definition = definition;
    this.#skill = skill;
    this.#shape = Shape.of(skill.manifest.input_schema);
    this.#fields = fieldsOf(skill.manifest.input_schema);
  }

  fit(): Fit {
    const { name, skill, description = this.#skill.manifest.description, reply, otherFields } = this.#definition;
    const listed = this.#definition.listed.map((argument) => this.#parameter(argument));
    const last = listed.findLast(({ positional }) => positional);
    if (last && isList(last)) last.rest = true;
    const fixed = this.#fixed();
    const parameters = [...listed, ...this.#others(listed, fixed)];
    // A misspelt field looks optional.
    if (this.#problems.length === 0) this.#checkOrder(listed);
    this.#checkReply();
    const takesAnyName = otherFields && parameters.length === 0 && !refusesUndeclared(this.#shape);
    const command = { name, description, skill, parameters, fixed, takesAnyName, template: reply };
    return { command, problems: this.#problems };
  }

  #parameter(argument: Argument): Parameter {
    const { name, type, positional, rest, typed, path } = argument;
    const field = this.#field(argument.field ?? name, path);
    const { types } = field;
    if (type && types.length > 0 && !types.includes(type) && !(type === 'integer' && types.includes('number'))) {
      const message = `${quote(name)} is of type ${type} here, but ${types.join(' or ')} in the skill's schema.`;
      this.#refuse([...path, 'type'], message, 'Make them agree: an argument needs no "type", and a flag a boolean.');
    }
    const parameter = { ...untyped(name), ...field, name, field: field.name, positional, rest };
    if (type) parameter.types = [type];
    const whole = anyProperty(this.#shape, field.name);
    const fits = (value: Json): boolean => this.#accepts(field, value) && (!type || !!TYPE_TESTS[type]?.(value));
    const fitsChoice = isList(parameter) ? (value: Json) => whole.branching || anyItem(whole).accepts(value) : fits;
    const choices = argument.choices?.map((choice, index) =>
      this.#value(
        asTyped(choice, typedChild(typedChild(typed, 'choices'), index), isList(parameter) ? anyItem(whole) : whole),
        fitsChoice,
        field,
        [...path, 'choices', index],
      ),
    );
    if (choices?.length === 0) this.#refuse([...path, 'choices'], 'There is nothing to choose.', 'List some choices.');
    const written = argument.default ?? undefined;
    const fallback =
      written === undefined
        ? undefined
        : this.#value(asTyped(written, typedChild(typed, 'default'), whole), fits, field, [...path, 'default']);
    const inForce = fallback ?? field.default;
    const required = argument.required ?? (field.required && inForce === undefined);
    if (!required && choices && inForce !== undefined && ![inForce].flat().every((item) => choices.includes(item))) {
      const message = `The default of ${quote(name)}, ${show(inForce)}, is not among its choices.`;
      this.#refuse([...path, 'default'], message, 'Give it one of them as "default".');
    }
    if (!required && field.required && inForce === undefined) {
      this.#refuse([...path, 'required'], `The skill requires ${quote(field.name)}.`, 'Give it a "default".');
    }
    return {
      ...parameter,
      description: argument.description ?? field.description,
      required,
      choices: choices ?? field.choices,
      default: required ? undefined : inForce,
      own: { type, choices, default: fallback },
    };
  }

  #fixed(): JsonObject {
    const entries = Object.entries(this.#definition.fixed).map(([key, value]) => {
      const path = [...this.#definition.path, 'input', key];
      const field = this.#field(key, path);
      const meant = asTyped(value, typedChild(this.#definition.typed, key), this.#shape.child(field.name));
      return [field.name, this.#value(meant, (each) => this.#accepts(field, each), field, path)];
    });
    return Object.fromEntries(entries) as JsonObject;
  }

  /** The fields that the file does not mention can be given by name. */
  #others(listed: Parameter[], fixed: JsonObject): Parameter[] {
    const { name: command, otherFields, path } = this.#definition;
    const names = new Set(listed.map(({ name }) => foldName(name)));
    return this.#fields.flatMap((field) => {
      const { name } = field;
      if (Object.hasOwn(fixed, name) || listed.some((parameter) => parameter.field === name)) return [];
      const required = field.required && field.default === undefined;
      if (otherFields && !names.has(foldName(name))) return [{ ...untyped(name), ...field, required }];
      const message = `The skill requires ${quote(name)}, which ${quote(command)} gives no way to type.`;
      if (required) this.#refuse(path, message, 'Add it to "args", or set it under "input".');
      return [];
    });
  }

  #field(name: string, path: KeyPath): Field {
    const field = findNamed(this.#fields, name);
    if (field) return field;
    if (refusesUndeclared(this.#shape) && !this.#shape.declares(name)) {
      const known = this.#fields.map((each) => each.name);
      this.#refuse(path, `The skill ${quote(this.#skill.id)} has no field ${quote(name)}.`, suggest(name, known));
    }
    return untyped(name);
  }

  #accepts({ name }: Field, value: Json): boolean {
    return this.#shape.child(name).accepts(value);
  }

  #value(value: Json, fits: (value: Json) => boolean, field: Field, path: KeyPath): Json {
    if (fits(value)) return value;
    // The argument's own `type` may ask for text where the schema does not.
    if (!isContainer(value) && fits(String(value))) return String(value);
    const fix = `"skillyard show ${this.#skill.id}" has its schema.`;
    this.#refuse(path, `${quote(field.name)} cannot be ${show(value)}.`, fix);
    return value;
  }

  #checkOrder(listed: Parameter[]): void {
    const gap = listed.findIndex(({ positional, required }) => positional && !required);
    const late = listed.findIndex(({ positional, required }, index) => positional && required && index > gap);
    const argument = this.#definition.listed[late];
    if (gap === -1 || !argument) return;
    const message = `${quote(argument.name)} is required, but stands after the optional ${quote(listed[gap]?.name ?? '')}.`;
    this.#refuse(argument.path, message, 'Put it first, or give the other "required: true".');
  }

  #checkReply(): void {
    const { reply, path } = this.#definition;
    const schema = this.#skill.manifest.output_schema;
    const parsed = reply === undefined ? undefined : parseTemplate(reply);
    if (!schema || !parsed || 'fault' in parsed) return;
    for (const stray of strayPaths(parsed.parts, schema)) {
      const message = `The reply uses {{${stray.path}}}, which the output of ${quote(this.#skill.id)} does not have.`;
      this.#refuse([...path, 'reply'], message, suggest(stray.step, stray.known));
    }
  }

  #refuse(path: KeyPath, message: string, fix: string): void {
    this.#problems.push(this.#definition.locate({ path, message, fix }));
  }
}

function suggest(name: string, known: string[]): string {
  const [near] = nearest(name, known);
  if (near) return `Did you mean "${near}"?`;
  return known.length > 0 ? `It has: ${known.slice(0, 20).join(', ')}.` : 'It has no fields there.';
}
