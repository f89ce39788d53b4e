export type Operation = (...args: unknown[]) => unknown;

/** Sends the calls of a module's function through `call`. */
export function wrap(module: object, name: string, call: (original: Operation, args: unknown[]) => unknown): void {
  const operations = module as Record<string, Operation>;
  // A proxy keeps the function's name and properties.
  operations[name] = new Proxy(operations[name] as Operation, { apply: (original, _, args) => call(original, args) });
}
