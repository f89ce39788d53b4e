import { readdirSync, readFileSync } from 'node:fs';

/**
 * The server and every process that comes from it. One that has lost its parent is known by its
 * having been seen before. Linux only.
 */
export class Family {
  #root;
  #known = new Set();

  constructor(rootPid) {
    this.#root = rootPid;
  }

  /** Zombies count, since a child that is never reaped is a leak too. */
  members() {
    const all = allProcesses();
    const roots = all.filter(({ pid, identity }) => pid === this.#root || this.#known.has(identity));
    const members = withDescendants(roots, all);
    this.#known = new Set(members.map(({ identity }) => identity));
    return members;
  }
}

/** Kills the descendant of `rootPid` whose name is `mark`, and says whether there was one. */
export function killMarked(rootPid, mark) {
  const all = allProcesses();
  const roots = all.filter(({ pid }) => pid === rootPid);
  const marked = withDescendants(roots, all).find(({ pid }) => read(pid, 'cmdline').startsWith(`${mark}\0`));
  return marked !== undefined && process.kill(marked.pid, 'SIGKILL');
}

function withDescendants(roots, all) {
  const found = new Set(roots);
  for (const { pid } of found) for (const each of all) if (each.parent === pid) found.add(each);
  return [...found];
}

function allProcesses() {
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => {
      const [, name, rest] = /\((.*)\) (.*)/s.exec(read(pid, 'stat')) ?? [];
      if (!rest) return [];
      const fields = rest.split(' ');
      return {
        pid: Number(pid),
        name,
        // With its start time, since an id may be used again.
        identity: `${pid}@${fields[19]}`,
        isZombie: fields[0] === 'Z',
        parent: Number(fields[1]),
        threads: Number(fields[17]),
      };
    });
}

/** Empty once the process has ended. */
export function read(pid, file) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    return '';
  }
}
