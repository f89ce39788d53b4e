import { skill } from '../../support/project.js';

const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==';
const SILENT_WAV = 'UklGRiQAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQAAAAA=';

const PURE = { side_effect: false, retry_policy: { max_attempts: 1 } };
const LONG = { ...PURE, timeout_ms: 120_000 };
const APPROVED = { approval_required: true };
const IMAGE = { type: 'string', contentMediaType: 'image/png', contentEncoding: 'base64' };

const object = (properties) => ({ type: 'object', properties });
const giving = (id, value, manifest) =>
  skill(id, `module.exports = () => (${JSON.stringify(value)});`, { ...PURE, ...manifest });

const THREE_REPORTS = `module.exports = async (_, { progress }) => {
  for (const done of [0, 50, 100]) {
    progress(done, 100, done + ' percent');
    await new Promise((resolve) => setTimeout(resolve, 50));
  }
  return 'Done.';
};`;
const SLEEP = `module.exports = async ({ seconds }, { signal }) =>
  require('node:timers/promises').setTimeout(seconds * 1000, 'Slept.', { signal });`;
const THROW = "module.exports = () => { throw new Error('This skill always fails.'); };";

const FULL_SCHEMA = {
  $schema: 'https://json-schema.org/draft/2020-12/schema',
  ...object({ address: { $ref: '#/$defs/address' }, phone: { type: 'string' }, email: { type: 'string' } }),
  $defs: { address: { $anchor: 'addressDef', ...object({ city: { type: 'string' } }) } },
  allOf: [{ anyOf: [{ required: ['phone'] }, { required: ['email'] }] }],
  if: { required: ['address'] },
  // oxlint-disable-next-line unicorn/no-thenable -- A JSON Schema keyword.
  then: { required: ['phone'] },
  else: { required: ['email'] },
  additionalProperties: false,
};

/** The tools that the suite calls by name. A request to `editor`, a mock, must change the project's skills. */
export function conformanceSkills(editor) {
  return {
    'skillyard.yaml': 'approvals: { elicitation: true }\n',
    ...giving('test_simple_text', 'This is a simple text response for testing.'),
    ...giving('test_image_content', PNG, { output_schema: IMAGE }),
    ...giving('test_audio_content', SILENT_WAV, { output_schema: { ...IMAGE, contentMediaType: 'audio/wav' } }),
    ...giving('test_embedded_resource', 'A note.', {
      output_schema: { type: 'string', contentMediaType: 'text/plain' },
    }),
    ...giving(
      'test_multiple_content_types',
      { picture: PNG, data: '{"value":123}' },
      { output_schema: object({ picture: IMAGE, data: { type: 'string', contentMediaType: 'application/json' } }) },
    ),
    ...skill('test_error_handling', THROW, PURE),
    ...skill('test_tool_with_progress', THREE_REPORTS, PURE),
    ...skill('test_tool_with_logging', THREE_REPORTS, PURE),
    ...skill('test_logging_tool', THREE_REPORTS, PURE),
    ...skill('test_trigger_tool_change', `module.exports = async () => (await fetch('${editor.url}')).text();`, {
      network_policy: { allowed_hosts: [editor.host] },
    }),
    ...giving('json_schema_2020_12_tool', 'Done.', { input_schema: FULL_SCHEMA }),
    ...giving('regional', 'Done.', { input_schema: object({ region: { type: 'string', 'x-mcp-header': 'Region' } }) }),
    ...giving('test_reconnection', 'Done.'),

    // Approval is the one question that Skillyard puts to a client.
    ...giving('test_elicitation', 'Approved.', APPROVED),
    ...giving('test_streaming_elicitation', 'Approved.', APPROVED),
    ...giving('test_input_required_result_elicitation', 'Approved.', APPROVED),
    ...giving('test_input_required_result_request_state', 'Approved.', APPROVED),
    ...giving('test_input_required_result_tampered_state', 'Approved.', APPROVED),
    ...giving('confirm_delete', 'Approved.', APPROVED),

    ...skill('greet', "module.exports = ({ name }) => 'Hello, ' + name + '!';", PURE),
    ...skill('slow_compute', SLEEP, LONG),
    ...skill('failing_job', THROW, LONG),

    'skills/release-notes/SKILL.md':
      '---\nname: release-notes\ndescription: Writes release notes from a list of changes.\n---\n\nFollow references/style.md.\n',
    'skills/release-notes/references/style.md': 'Lead with what users will notice.\n',
  };
}
