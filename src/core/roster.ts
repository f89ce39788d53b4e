/** What a `Roster` holds. */
export interface Enrolled {
  /** Its place in the roster, or -1. */
  place: number;
}

/**
 * An unordered set for what comes and goes with every call. A `Set` under such churn keeps its old tables chained, and
 * so carries calls that have long ended through the young generation's collections.
 */
export class Roster<Member extends Enrolled> implements Iterable<Member> {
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
