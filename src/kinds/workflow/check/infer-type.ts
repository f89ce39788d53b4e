import { messageOf } from '../../../core/errors.js';
import type { Json } from '../../../core/json.js';
import { nearest } from '../../../core/nearest.js';
import { type Expression, type Hole, parseText, quoteHole, soleHole } from '../../../schema/expressions/expression.js';
import { isContainer, show, showAll } from '../../../schema/values.js';
import type { WorkflowFinding } from '../workflow.js';
import { typeOfCall } from './function-types.js';
import {
  type Alternative,
  ANY,
  arrayOf,
  BOOLEAN,
  describeType,
  itemType,
  mayBe,
  NULL,
  NUMBER,
  objectOf,
  present,
  STRING,
  typeOfValue,
  union,
  type ValueType,
} from './value-type.js';

type Path = WorkflowFinding['path'];

/** The type of a written value, given that of the names which its expressions start from. Adds what is wrong. */
export function inferType(written: Json, root: ValueType, path: Path, findings: WorkflowFinding[]): ValueType {
  if (isContainer(written)) {
    const inner = (value: Json, key: string | number): ValueType => inferType(value, root, [...path, key], findings);
    if (Array.isArray(written)) return arrayOf(union(written.map(inner)));
    return [objectOf(new Map(Object.entries(written).map(([key, value]) => [key, inner(value, key)])))];
  }
  if (typeof written !== 'string') return typeOfValue(written);
  let pieces: (string | Hole)[];
  try {
    pieces = parseText(written);
  } catch (error) {
    findings.push({ severity: 'error', path, message: messageOf(error) });
    return ANY;
  }
  const types = pieces.flatMap((piece) =>
    typeof piece === 'string' ? [] : [new Inference(piece, root, path, findings).whole(piece.expression, root)],
  );
  if (types.length === 0) return typeOfValue(pieces.filter((piece) => typeof piece === 'string').join(''));
  return soleHole(pieces) ? union(types) : union([STRING, ...types.map(nulls)]);
}

/** Follows one expression as the interpreter would, with types in place of values. */
class Inference {
  readonly #root: ValueType;
  readonly #report: (message: string, fix?: string, severity?: WorkflowFinding['severity']) => void;
  #variables = new Map<string, ValueType>();

  constructor({ source }: Hole, root: ValueType, path: Path, findings: WorkflowFinding[]) {
    this.#root = root;
    this.#report = (problem, fix, severity = 'error') => {
      const message = severity === 'error' ? `In ${quoteHole(source)}, ${problem}.` : problem;
      findings.push({ severity, path, message, ...(fix && { fix }) });
    };
  }

  /** For a value that is used as it is, not stepped into. */
  whole(node: Expression, current: ValueType): ValueType {
    const type = this.#of(node, current);
    for (const each of type) if (each.kind === 'object') each.onWhole?.();
    return type;
  }

  #of(node: Expression, current: ValueType): ValueType {
    switch (node.type) {
      case 'Field':
        return this.#field(node.name, current);
      case 'Subexpression':
      case 'IndexExpression':
      case 'Pipe':
        return this.#of(node.right, this.#of(node.left, current));
      case 'Index':
        return union([itemType(this.#expect(current, 'an index', 'array')), nulls(current)]);
      case 'Slice':
        return this.#expect(current, 'a slice', 'array', 'string');
      case 'Flatten': {
        const list = this.#expect(this.#of(node.child, current), '[]', 'array');
        const items = itemType(list).map((item) => (item.kind === 'array' ? item.item() : [item]));
        return union([arrayOf(union(items)), nulls(list)]);
      }
      case 'Projection':
      case 'FilterProjection': {
        const left = this.#of(node.left, current);
        const sliced = node.left.type === 'IndexExpression' && node.left.right.type === 'Slice';
        if (sliced && left.some(({ kind }) => kind === 'any')) return ANY;
        if (sliced && left.some(({ kind }) => kind === 'string')) return this.#of(node.right, STRING);
        const item = itemType(this.#expect(left, 'a projection or filter', 'array'));
        if (node.type === 'FilterProjection') this.#of(node.condition, item);
        return union([arrayOf(present(this.#of(node.right, item))), nulls(left)]);
      }
      case 'ValueProjection': {
        const left = this.#expect(this.whole(node.left, current), '*', 'object');
        return union([arrayOf(present(this.#of(node.right, union(left.map(valueTypes))))), nulls(left)]);
      }
      case 'MultiSelectList':
        return arrayOf(union(node.children.map((child) => this.whole(child, current))));
      case 'MultiSelectHash':
        return [objectOf(new Map(node.children.map(({ name, value }) => [name, this.whole(value, current)])))];
      case 'OrExpression':
        return union([present(this.whole(node.left, current)), this.whole(node.right, current)]);
      case 'AndExpression':
        return union([this.whole(node.left, current), this.whole(node.right, current)]);
      case 'NotExpression':
        this.whole(node.child, current);
        return BOOLEAN;
      case 'Ternary': {
        this.whole(node.condition, current);
        // The condition is how an author guards against a missing step.
        return union([node.trueExpr, node.falseExpr].map((branch) => present(this.whole(branch, current))));
      }
      case 'Comparator':
        this.#compare(node.name, this.whole(node.left, current), this.whole(node.right, current));
        return BOOLEAN;
      case 'Arithmetic':
      case 'Unary':
        for (const operand of node.type === 'Unary' ? [node.operand] : [node.left, node.right]) {
          this.#expect(this.#of(operand, current), 'arithmetic', 'number');
        }
        return NUMBER;
      case 'Function':
        return this.#call(node.name, node.children, current);
      case 'LetExpression': {
        const outer = this.#variables;
        if (node.bindings.some(({ type }) => type !== 'Binding')) return this.#fail('"let" takes $name = value');
        const bound = node.bindings.map(({ variable, reference }) => [variable, this.#of(reference, current)] as const);
        this.#variables = new Map([...outer, ...bound]);
        const type = this.#of(node.expression, current);
        this.#variables = outer;
        return type;
      }
      case 'Variable':
        return this.#variables.get(node.name) ?? this.#fail(`no "let" defines $${node.name}`);
      case 'Binding':
        return this.#fail('"=" compares nothing', 'Write ==.');
      case 'ExpressionReference':
        return this.#fail('& belongs only before the argument of a function');
      case 'Literal':
        return typeOfValue(node.value);
      case 'Root':
        return this.#root;
      case 'Current':
      case 'Identity':
        return current;
    }
  }

  #field(name: string, current: ValueType): ValueType {
    if (present(current).length === 0) return current;
    const found = current.flatMap((each): ValueType[] => {
      if (each.kind === 'any' && each.undescribed) {
        const message = `${each.undescribed}, so references to its fields cannot be checked.`;
        this.#report(message, 'Add one that lists them.', 'warning');
      }
      const type = each.kind === 'any' ? ANY : each.kind === 'object' ? each.field(name) : undefined;
      return type ? [type] : [];
    });
    if (found.length > 0) return union([...found, nulls(current)]);
    if (!mayBe(current, 'object')) {
      const fix = mayBe(current, 'array') ? `Write [0].${name} for the first item, or [*].${name} for all.` : undefined;
      return this.#fail(`${describeType(current)} has no field ${show(name)}`, fix);
    }
    const names = [...new Set(current.flatMap((each) => (each.kind === 'object' ? each.names : [])))];
    const [near] = nearest(name, names);
    const literals = current === this.#root ? " Write text as 'text', and other values between backticks: `true`." : '';
    const known = names.length > 0 ? `There is: ${showAll(names)}.` : '';
    return this.#fail(`there is no ${show(name)}`, near ? `Did you mean ${show(near)}?` : known + literals);
  }

  #compare(operator: string, left: ValueType, right: ValueType): void {
    if (operator !== 'EQ' && operator !== 'NE') {
      for (const side of [left, right]) this.#expect(side, 'a comparison by size', 'number');
      return;
    }
    const [ours, theirs] = [present(left), present(right)];
    if (ours.length === 0 || theirs.length === 0 || ours.some((a) => theirs.some((b) => mayEqual(a, b)))) return;
    this.#fail(`${describeValues(ours)} never equals ${describeValues(theirs)}`);
  }

  #call(name: string, children: Expression[], current: ValueType): ValueType {
    const values = children.map((child) =>
      child.type === 'ExpressionReference' ? undefined : this.whole(child, current),
    );
    const item = itemType(values.find(Boolean) ?? ANY);
    const args = children.map((child, index) =>
      child.type === 'ExpressionReference' ? this.whole(child.child, item) : (values[index] ?? ANY),
    );
    return typeOfCall(
      name,
      args,
      values.map((value) => !value),
      this.#report,
    );
  }

  #expect(type: ValueType, what: string, ...kinds: string[]): ValueType {
    if (mayBe(type, ...kinds)) return type;
    const fix = kinds[0] === 'number' && mayBe(type, 'string') ? 'to_number() reads a number from text.' : undefined;
    return this.#fail(`${what} works on ${kinds.join('s and ')}s, not on ${describeType(type)}`, fix);
  }

  #fail(problem: string, fix?: string): ValueType {
    this.#report(problem, fix);
    return ANY;
  }
}

function nulls(type: ValueType): ValueType {
  return type.filter(({ kind }) => kind === 'null');
}

function valueTypes(type: Alternative): ValueType {
  if (type.kind !== 'object') return type.kind === 'any' ? ANY : [];
  return type.names.length > 0 ? union(type.names.map((name) => type.field(name) ?? NULL)) : ANY;
}

function valuesOf(type: Alternative): Json[] | undefined {
  return 'values' in type ? type.values : undefined;
}

function mayEqual(a: Alternative, b: Alternative): boolean {
  if (a.kind !== b.kind) return a.kind === 'any' || b.kind === 'any';
  return valuesOf(a)?.some((value) => valuesOf(b)?.includes(value) ?? true) ?? true;
}

function describeValues(type: ValueType): string {
  if (!type.every(valuesOf)) return describeType(type);
  return `${type.length > 1 ? 'one of ' : ''}${showAll(type.flatMap((each) => valuesOf(each) ?? []))}`;
}
