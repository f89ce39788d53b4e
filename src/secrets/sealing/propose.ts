/** Of several hosts it picks none, since only the operator knows which one the secret is for. */
export function proposeSealing(name: string, ref: string, hosts: readonly string[]): string {
  const [only] = hosts.length === 1 ? hosts : [];
  const command = `skillyard secret grant ${name} --skill ${quoted(ref)} --host ${quoted(only ?? 'HOST')}`;
  const choice = only ? '' : `, where HOST is the one of ${hosts.join(', ')} that it is for`;
  return `To keep the value out of the skill, seal it with "${command}"${choice}.`;
}

function quoted(word: string): string {
  return /^[\w.:@-]+$/.test(word) ? word : `'${word}'`;
}
