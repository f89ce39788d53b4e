/** Libraries and JavaScript itself read these properties of any object, so they are not reads of a secret. */
const PROBED = new Set(['then', 'toJSON', 'length', 'inspect']);

/** Notes a secret that one call asked for and the manifest does not declare. */
export class SecretReads {
  undeclared: string | undefined;
  readonly secrets: Readonly<Record<string, string>>;

  /** Only the prototype is a proxy, so that the secrets can still be cloned for a Worker. */
  constructor(given: Readonly<Record<string, string>>, declared: object) {
    const watcher = new Proxy(
      {},
      {
        get: (plain, name, receiver): unknown => {
          const isName = typeof name === 'string' && /^\w{1,100}$/.test(name) && !PROBED.has(name);
          if (isName && !(name in declared)) this.undeclared ??= name;
          return Reflect.get(plain, name, receiver);
        },
      },
    );
    this.secrets = Object.freeze(Object.setPrototypeOf({ ...given }, watcher) as Record<string, string>);
  }
}
