import * as z from 'zod';
import { jsonObject, text } from '../../config/yaml/fields.js';

const parameters = jsonObject.optional().meta({ fix: 'Write one "name: value" on each line.' });

export const httpSchema = z
  .strictObject({
    method: text.optional().meta({
      description:
        "The request's method: `GET`, `HEAD`, `POST`, `PUT`, `PATCH`, `DELETE`, `OPTIONS`, `QUERY`, or one of " +
        "WebDAV's, such as `COPY`.",
      defaultInWords: '`GET`',
      fix: 'Write a method such as GET or POST.',
    }),
    url: text.meta({
      description: 'The `http` or `https` URL to request. It may hold expressions such as `${input.id}`.',
      fix: 'Write a URL such as https://api.example.com/users/${input.id}.',
    }),
    path: parameters.describe('The parameters that `url` marks as `{name}`. They are needed only to give one a style.'),
    query: parameters.describe(
      "The query's parameters, by name. Each is a value, or `{value, style, explode, allow_reserved}` with " +
        "OpenAPI's meanings. One whose value is missing or null is left out.",
    ),
    headers: parameters.describe("The request's headers, written like `query`. A value must be printable ASCII."),
    cookies: parameters.describe("The request's cookies, written like `query`."),
    basic_auth: text.optional().meta({
      description: "The login for HTTP Basic authentication, as in `'${config.user}:${secrets.PASSWORD}'`.",
      fix: 'Write user:password, as in "${config.user}:${secrets.PASSWORD}".',
    }),
    oauth: z
      .strictObject({
        token_url: text.describe('The address that gives out tokens. Its host must be allowed too.'),
        client_id: text.describe('The id of the OAuth client.'),
        client_secret: text.describe('The secret of the OAuth client, best ' + 'written as `${secrets.NAME}`.'),
        scope: text.optional().describe('The scope to ask for.'),
      })
      .optional()
      .describe('OAuth client credentials. Skillyard fetches a token with them, and sends it as a bearer token.'),
    json: z
      .unknown()
      .optional()
      .describe(
        'A body of any value, sent as `application/json`. A request has at most one of `json`, `form`, ' +
          '`multipart` and `body`.',
      ),
    form: z
      .unknown()
      .optional()
      .describe('A body sent as `application/x-www-form-urlencoded`. It is a map, or an expression that gives one.'),
    multipart: z
      .unknown()
      .optional()
      .describe(
        'A body sent as `multipart/form-data`, written like `form`. A list gives a part for each item, and an ' +
          'object gives a JSON part.',
      ),
    body: z.string().optional().meta({
      description: "A body of text, sent as `text/plain`, or of one file, sent with that file's type.",
      fix: 'Write text, or name a file as in ${input.file}. For JSON, use "json".',
    }),
    encoding: z
      .record(
        z.string(),
        z.strictObject({
          style: text.optional().describe("The OpenAPI style of a form's field, such as `deepObject`."),
          explode: z
            .boolean()
            .optional()
            .describe('Whether each item of a list or object becomes a field of its own, as in OpenAPI.'),
          allow_reserved: z
            .boolean()
            .optional()
            .describe('With `true`, reserved characters are sent without percent-encoding, as in OpenAPI.'),
          content_type: text.optional().describe("The media type of the field's part, such as `application/pdf`."),
        }),
      )
      .optional()
      .describe("How single fields of `form` or `multipart` are written, by the field's name."),
    reply: z.enum(['auto', 'json', 'text', 'file']).optional().meta({
      description: 'Reads the reply as JSON, text or a file, whatever its type says. `auto` goes by its type.',
      defaultInWords: '`auto`',
    }),
    output: z.unknown().optional().meta({
      description: 'What the skill returns, which may hold expressions that pick from the reply.',
      defaultInWords: "the reply's body",
    }),
    loose_output: z
      .boolean()
      .optional()
      .meta({
        description:
          'With `true`, `output_schema` only describes the reply. A reply that strays from it is returned too, ' +
          'and MCP clients are not given the schema.',
        defaultInWords: '`false`',
      }),
  })
  .describe('Makes the skill send one HTTP request, in place of running code.');

export type WrittenHttp = z.output<typeof httpSchema>;
