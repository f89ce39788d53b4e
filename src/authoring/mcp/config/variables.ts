import { homedir } from 'node:os';
import { basename, sep } from 'node:path';
import { invalidInput } from '../../../core/errors.js';
import { namesCredential, secretName } from '../credentials.js';
import type { ClientConfig } from './read-config.js';

const VARIABLE = /\$\{([^{}]*)\}|\$([A-Za-z_]\w*)/g;

/** Fills in the variables of one server's entry, as its client would. */
export class Variables {
  /** The values that were read under a credential's name. */
  readonly credentials: Map<string, string> = new Map();
  readonly #config: ClientConfig;
  readonly #prefix: string;

  constructor(config: ClientConfig, prefix: string) {
    this.#config = config;
    this.#prefix = prefix;
  }

  /** `label` is the variable, header or option that has the text. */
  expand(text: string, label = ''): string {
    const { variables } = this.#config;
    if (/\$\{\s*(secrets|folders)\./.test(text))
      throw invalidInput('It holds a placeholder that only a manifest may have.');
    if (variables === 'none') return text;
    return text.replace(VARIABLE, (whole, braced: string | undefined, bare: string) => {
      if (braced !== undefined) return this.#lookUp(braced.trim(), label);
      // Elsewhere a "$" may be part of a password, unless the text is nothing but a name in capitals.
      const isVariable =
        /^(Bearer )?\$[A-Z_][A-Z\d_]*$/.test(text) || (variables === 'bare' && Object.hasOwn(process.env, bare));
      return isVariable ? this.fromEnvironment(bare, label) : whole;
    });
  }

  /** A credential that has no value here becomes a secret for the operator to set. */
  fromEnvironment(name: string, label: string, fallback?: string): string {
    const value = (Object.hasOwn(process.env, name) && process.env[name]) || fallback;
    if (value !== undefined && namesCredential(name)) this.credentials.set(name, value);
    if (value !== undefined) return value;
    if (namesCredential(name) || namesCredential(label)) return this.#unset(name);
    throw invalidInput(`It reads the variable ${name}, which is not set. Set it, and import again.`);
  }

  #lookUp(expression: string, label: string): string {
    const { workspace, inputs } = this.#config;
    const fixed = new Map([
      ['workspaceFolder', workspace],
      ['workspaceRoot', workspace],
      ['workspaceFolderBasename', basename(workspace)],
      ['userHome', homedir()],
      ['pathSeparator', sep],
      ['/', sep],
    ]).get(expression);
    if (fixed !== undefined) return fixed;
    const [, name, fallback] = /^(?:env:)?([A-Za-z_]\w*)(?::-(.*))?$/s.exec(expression) ?? [];
    if (name !== undefined) return this.fromEnvironment(name, label, fallback);
    const [, id] = /^input:(.+)$/.exec(expression) ?? [];
    if (id === undefined)
      throw invalidInput(`Only its client can fill in \${${expression}}. Write the value in its place.`);
    const input = inputs.find((each) => each.id === id);
    if (input?.password === true || namesCredential(id) || namesCredential(label)) return this.#unset(id);
    if (typeof input?.default === 'string') return input.default;
    throw invalidInput(`It asks for the input "${id}", which has no default. Write the value in its place.`);
  }

  #unset(label: string): string {
    return `\${secrets.${secretName(this.#prefix, label)}}`;
  }
}
