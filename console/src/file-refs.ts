/** Splits JSON text at each string that is a file's reference, which it keeps, without its quotes, at the odd places. */
export function splitAtFileRefs(json: string): string[] {
  return json.split(/(?<=(?:^|[\s:,[])")(skillyard-file:[\da-f]{32})(?=")/);
}

export function fileRefsIn(value: unknown): string[] {
  return [...new Set(splitAtFileRefs(JSON.stringify(value ?? null)).filter((_part, at) => at % 2 === 1))];
}
