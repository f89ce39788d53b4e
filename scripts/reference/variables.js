// The environment variables that Skillyard reads. They have no schema, so the source is searched for its own.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const SOURCE = join(import.meta.dirname, '../../src');

/** Skillyard sets these for its own child processes. */
const INTERNAL = ['SKILLYARD_GIT_PASSWORD', 'SKILLYARD_GIT_USER', 'SKILLYARD_PLAN', 'SKILLYARD_PROGRAMS'];

export const VARIABLES = {
  'Variables of Skillyard': {
    SKILLYARD_ADMIN_TOKEN: "The admin's token. Without it, the first start of a server makes one and shows it once.",
    SKILLYARD_DEBUG: 'With `1`, debug lines are logged too, as with `--verbose`.',
    SKILLYARD_KEY:
      "The project's key, as 32 bytes in base64. Without it, the file `.skillyard/key` is made on first use. Every node of a cluster needs the same value.",
    SKILLYARD_MARKET_TOKEN: "Your token for a marketplace's server. It is never stored.",
    SKILLYARD_MARKET_URL:
      "The marketplace's server, where a command is given no `--url`. A restore sends the token only to this address.",
    SKILLYARD_PYTHON: 'The path of CPython 3.10 or later. Without it, `python3` or `python` on the `PATH` is used.',
  },
  'Variables for proxies and certificates': {
    HTTPS_PROXY:
      'The proxy for port 443, and for other ports but 80. The three proxy variables may also be in lower case.',
    HTTP_PROXY: 'The proxy for port 80, and for other ports but 443 where `HTTPS_PROXY` is not set.',
    NO_PROXY:
      'What is reached without a proxy: names with their subdomains, addresses, or ranges such as `10.0.0.0/8`, each with an optional port, or `*`.',
    NODE_EXTRA_CA_CERTS: 'A file of further certificate authorities to trust.',
    SSL_CERT_FILE: "A file of certificate authorities that sandboxed code trusts, in place of the system's bundle.",
    PGSSLMODE: "How a cluster's connections to Postgres use TLS, as in psql, where the URL has no `sslmode`.",
    PGSSLROOTCERT: "The file of a private authority for Postgres's certificate, where the URL has no `sslrootcert`.",
  },
  'Variables for tracing': {
    OTEL_EXPORTER_OTLP_ENDPOINT: 'The address of an OTLP collector. Setting it turns tracing on.',
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: 'The whole address for traces. Setting it turns tracing on.',
    OTEL_TRACES_EXPORTER: '`otlp` turns tracing on, and `none` turns it off.',
    OTEL_SDK_DISABLED: '`true` turns tracing off.',
    OTEL_EXPORTER_OTLP_PROTOCOL:
      'Either `http/protobuf`, the default, or `http/json`. With `grpc` there is a warning and no traces.',
    OTEL_EXPORTER_OTLP_HEADERS:
      'Headers for the collector. It works as in any SDK, as do `_COMPRESSION`, `_CERTIFICATE`, `_CLIENT_CERTIFICATE`, `_CLIENT_KEY` and their `_TRACES` forms.',
    OTEL_EXPORTER_OTLP_TIMEOUT:
      'How long an export may take. The default is 10 seconds, or 1 second in a command that ends by itself, such as `run`.',
    OTEL_SERVICE_NAME: 'The name of the service, which is `skillyard` by default.',
    OTEL_RESOURCE_ATTRIBUTES: 'Further attributes of the service.',
    OTEL_TRACES_SAMPLER:
      'Which calls are traced. By default all are. On a busy server, use `parentbased_traceidratio`.',
    OTEL_TRACES_SAMPLER_ARG: "The sampler's argument, such as the share of calls to trace.",
    OTEL_BSP_MAX_QUEUE_SIZE:
      'How many spans may wait to be sent before more are dropped, 16384 by default. A call makes six or more. The other `OTEL_BSP_` variables work too.',
  },
};

export function unlistedVariables() {
  const known = [...INTERNAL, ...Object.values(VARIABLES).flatMap(Object.keys)];
  const named = readdirSync(SOURCE, { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.ts'))
    .flatMap((name) => readFileSync(join(SOURCE, name), 'utf8').match(/\bSKILLYARD_[A-Z_]+/g) ?? []);
  return [...new Set(named)].filter((name) => !known.includes(name));
}
