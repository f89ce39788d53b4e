// What each API refuses, written from the providers' rules with no code of the exporter's.
const TOOL_NAME = /^[a-zA-Z_][a-zA-Z0-9_-]{0,63}$/;
const FORMATS = ['date-time', 'date', 'time', 'duration', 'email', 'hostname', 'ipv4', 'ipv6', 'uuid'];
const TYPES = ['string', 'number', 'integer', 'boolean', 'object', 'array', 'null'];
const STRUCTURE = ['type', 'description', 'properties', 'required', 'items', 'anyOf', 'enum', 'pattern'];
const BOUNDS = ['minimum', 'maximum', 'minItems', 'maxItems'];
const STRICT = [...STRUCTURE, 'additionalProperties', 'format', '$ref', '$defs'];

/** Every reason for which the API would refuse a request with these `tools`. */
export function faultsOf(format, tools) {
  const faults = [];
  const declared = {
    openai: () => tools.map(({ function: tool }) => ({ ...tool, schema: tool.parameters })),
    'openai-responses': () => tools.map((tool) => ({ ...tool, schema: tool.parameters })),
    anthropic: () => tools.map((tool) => ({ ...tool, schema: tool.input_schema })),
    gemini: () => tools[0].functionDeclarations.map((tool) => ({ ...tool, schema: tool.parametersJsonSchema })),
  }[format]();
  const totals = { tools: 0, optional: 0, unions: 0 };
  for (const { name, description, schema, strict } of declared) {
    const need = (holds, fault) => holds || faults.push(`${name}: ${fault}`);
    need(TOOL_NAME.test(name) && typeof description === 'string', 'name or description');
    need(format !== 'openai-responses' || typeof strict === 'boolean', 'strict is unstated');
    need(schema.type === 'object', 'the root is no object');
    need(!['anyOf', 'oneOf', 'allOf', 'not', 'enum', '$ref'].some((key) => key in schema), 'a union at the root');
    const nodes = walk(schema, 0);
    for (const { node } of nodes) {
      checkAny(node, schema, need);
      if (format === 'gemini') checkGemini(node, need);
      if (format === 'anthropic')
        need(
          keys(node).every((key) => /^[a-zA-Z0-9_.-]{1,64}$/.test(key)),
          'a key',
        );
      if (strict) (format === 'anthropic' ? checkAnthropicStrict : checkOpenAiStrict)(node, need);
      if (strict) totals.optional += keys(node).filter((key) => !node.required?.includes(key)).length;
      if (strict && (node.anyOf || Array.isArray(node.type))) totals.unions++;
    }
    if (strict) totals.tools++;
    if (strict && format !== 'anthropic') {
      need(
        nodes.every(({ node, level }) => !node.properties || level < 10),
        'over 10 levels',
      );
      need(nodes.flatMap(({ node }) => node.enum ?? []).length <= 1000, 'over 1,000 enum values');
      need(nodes.flatMap(({ node }) => keys(node)).length <= 5000, 'over 5,000 properties');
    }
  }
  if (declared.length > ({ openai: 128, gemini: 512 }[format] ?? Infinity)) faults.push('too many tools');
  if (format === 'anthropic' && (totals.tools > 20 || totals.optional > 24 || totals.unions > 16)) {
    faults.push(`over the strict budget: ${JSON.stringify(totals)}`);
  }
  return faults;
}

const keys = (node) => Object.keys(node.properties ?? {});
const strangers = (node, allowed) => Object.keys(node).filter((key) => !allowed.includes(key));

function walk(node, level) {
  const below = [...Object.values(node.properties ?? {}), node.items, node.additionalProperties];
  const beside = [...(node.anyOf ?? []), ...Object.values(node.$defs ?? {})];
  return [
    { node, level },
    ...below.filter((each) => typeof each === 'object').flatMap((each) => walk(each, level + 1)),
    ...beside.flatMap((each) => walk(each, level)),
  ];
}

function checkAny(node, root, need) {
  const types = [node.type ?? []].flat();
  need(
    types.every((type) => TYPES.includes(type)),
    `the type ${node.type}`,
  );
  need(!types.includes('array') || node.items?.constructor === Object, 'an array without items');
  need(!types.includes('object') || node.properties, 'an object without properties');
  need(
    (node.required ?? []).every((key) => keys(node).includes(key)),
    'requires what it does not list',
  );
  need(!node.$ref || root.$defs?.[node.$ref.replace('#/$defs/', '')], 'a dangling reference');
  need(node.enum?.length !== 0, 'an empty enum');
}

function checkGemini(node, need) {
  const unknown = strangers(node, [...STRUCTURE, ...BOUNDS, 'minLength', 'maxLength']);
  need(unknown.length === 0, unknown.join());
  need(
    keys(node).every((key) => /^[a-zA-Z_][a-zA-Z0-9_]{0,63}$/.test(key)),
    'a parameter name',
  );
  need(
    (node.enum ?? []).every((choice) => typeof choice === 'string'),
    'an enum of other than strings',
  );
}

function checkStrict(node, allowed, formats, need) {
  need(strangers(node, allowed).length === 0, strangers(node, allowed).join());
  need(['type', 'anyOf', '$ref'].filter((key) => key in node).length === 1, 'not exactly one of type, anyOf, $ref');
  need(!node.properties || node.additionalProperties === false, 'an open object');
  need(!node.format || formats.includes(node.format), `the format ${node.format}`);
}

function checkOpenAiStrict(node, need) {
  checkStrict(node, [...STRICT, ...BOUNDS], FORMATS, need);
  need(
    keys(node).every((key) => node.required.includes(key)),
    'an optional property',
  );
  need(!node.$ref || Object.keys(node).length === 1, 'keywords beside $ref');
}

function checkAnthropicStrict(node, need) {
  checkStrict(node, [...STRICT, 'minItems'], [...FORMATS, 'uri'], need);
  need(!node.$ref, 'recursion');
  need((node.minItems ?? 0) <= 1, 'minItems');
  need(!['(?=', '(?!', '(?<=', '(?<!', '\\b', '\\1'].some((part) => node.pattern?.includes(part)), 'the pattern');
  need(
    (node.enum ?? []).every((choice) => choice === null || typeof choice !== 'object'),
    'an enum of containers',
  );
}
