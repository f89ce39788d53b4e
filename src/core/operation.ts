import type { Caller } from './caller.js';
import type { Printout } from './printout.js';

/** One input of an operation. One without a `type` is passed on for the runtime to check. */
export interface Field {
  description: string;
  /** A `list` holds names, which a query or a command line separates by commas. */
  type?: keyof Values;
  enum?: readonly string[];
  required?: true;
  /** The library and the command take it as their first argument, as they do the `{name}` of a path. */
  argument?: true;
  /** What the command's help calls its value. */
  placeholder?: string;
}

export type Fields = Readonly<Record<string, Field>>;

/** The text completes the refusal: "Only an admin may …", "Send a token to …". A handler may ask for more, such as a role. */
export type Who = 'anyone' | { identified: string } | { admin: string };

/** Something that a caller can have done. The route, its OpenAPI entry, the library's method and the command come from this. */
export interface Operation<Services, Input = Record<string, unknown>, Output = unknown> {
  /** The `operationId`. */
  name: string;
  summary: string;
  who: Who;
  /** The body of a POST, or else the query; options in camel case in the library, and flags in the command. */
  input?: Fields;
  /** As in `POST /v1/calls/{call_id}/cancel`. The `{name}` is an input too. */
  route: `${'GET' | 'POST' | 'DELETE'} /${string}`;
  /** The route's answer: a JSON Schema, or a shared one's name. A list is sent as `{ items }`, and nothing as `{ ok: true }`. */
  answer?: string | object;
  /** The route sends the list in pages, by id. */
  paged?: true;
  /** The work goes on after the answer, which is then 202 with this location. */
  location?(output: Output): string;
  /** Its name in the library, as in `calls.cancel`. */
  method?: string | undefined;
  run(services: Services, caller: Caller, input: Input): Output | Promise<Output>;
  command?: PlainCommand<Input, Output>;
}

export interface PlainCommand<Input, Output> {
  /** As in `calls cancel <call-id>`. */
  usage: string;
  /** In place of the summary. */
  help?: string;
  argumentHelp?: string;
  /** It runs when its parent is given no subcommand. */
  isDefault?: true;
  /** An option that is given twice is refused, where the last would otherwise win. */
  refusesRepeats?: true;
  /** Without it, the output is printed as YAML. */
  print?(output: Output, input: Input, project: { dir: string }): Printout | Promise<Printout>;
}

export interface Values {
  string: string;
  integer: number;
  number: number;
  boolean: boolean;
  list: readonly string[];
}

type ValueOf<Given> = Given extends { enum: readonly (infer Choice)[] }
  ? Choice
  : Given extends { type: infer Type extends keyof Values }
    ? Values[Type]
    : unknown;

export type InputOf<Given> = {
  [Key in keyof Given as Given[Key] extends { required: true } ? Key : never]: ValueOf<Given[Key]>;
} & { [Key in keyof Given as Given[Key] extends { required: true } ? never : Key]?: ValueOf<Given[Key]> };

type PathInput<Route> = Route extends `${string}{${infer Name}}${string}` ? Record<Name, string> : unknown;

/** Gives the function that declares operations on these services. It only infers types: a handler's input comes from its fields. */
export function operationsOn<Services>() {
  return <
    Route extends Operation<Services>['route'],
    Output,
    const Given extends Fields = Record<never, Field>,
    Method extends string | undefined = undefined,
  >(
    entry: Operation<Services, InputOf<Given> & PathInput<Route>, Output> & {
      route: Route;
      input?: Given;
      method?: Method;
    },
  ) =>
    entry as Operation<Services, Record<string, unknown>, Output> & { types?: Signature<Method, Route, Given, Output> };
}

/** What the type of the library's method is made from. It has no value at run time. */
export interface Signature<Method = unknown, Route = unknown, Given = unknown, Output = unknown> {
  method: Method;
  route: Route;
  fields: Given;
  output: Output;
}

export const CURSOR = { type: 'string', description: 'Goes on from an earlier page, which gave this cursor.' } as const;
export const PAGING = { limit: { type: 'integer', description: 'The most items on a page.' }, cursor: CURSOR } as const;
export const TAGS = { type: 'list', description: 'Keeps skills with any of these tags, separated by commas.' } as const;

/** The input that the library and the command take as an argument, and those that they take as options. */
export function splitInput({ route, input = {} }: Pick<Operation<unknown>, 'route' | 'input'>): {
  argument: string | undefined;
  options: [string, Field][];
} {
  const fields = Object.entries(input);
  return {
    argument: /\{(\w+)\}/.exec(route)?.[1] ?? fields.find(([, field]) => field.argument)?.[0],
    options: fields.filter(([, field]) => !field.argument),
  };
}
