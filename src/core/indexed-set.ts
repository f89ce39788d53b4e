/** What an `IndexedSet` holds. */
export interface Indexed {
  /** Its index in the set, or -1. */
  place: number;
}

/**
 * An unordered set for items that are added and removed on every call. Under such churn a `Set` keeps its old hash
 * tables linked, so ended calls survive minor garbage collections.
 */
export class IndexedSet<Member extends Indexed> implements Iterable<Member> {
  readonly #members: Member[] = [];

  get size(): number {
    return this.#members.length;
  }

  add(member: Member): void {
    member.place = this.#members.push(member) - 1;
  }

  delete(member: Member): void {
    if (member.place === -1) return;
    const last = this.#members.pop() as Member;
    if (last !== member) this.#members[(last.place = member.place)] = last;
    member.place = -1;
  }

  /** Over a copy, so that members may leave meanwhile. */
  [Symbol.iterator](): Iterator<Member> {
    return this.#members.slice().values();
  }
}
