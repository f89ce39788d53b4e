/** Follows "NAME is sealed to HOST." It names no more of a connection than its port, since callers may share a seal. */
export type Why = (port: string) => string;

const UNSEAL = 'an operator can run "skillyard secret grant" with --unsealed';

/** What cannot work with a sealed secret, in words. */
export const WHY = {
  protocol: (port: string) =>
    `Skillyard puts its value only into HTTP/1.1 requests, and the connection to ${port} spoke something else, such as a database's protocol, a WebSocket or gRPC. If that needs the value, ${UNSEAL}. If not, seal the secret to another port alone, as in --host NAME:443.`,
  unused: () =>
    `The code holds a placeholder, and no request to there carried it. A signature, a database password or a request to another host cannot be made with a placeholder. If the code needs the value itself, ${UNSEAL}.`,
  plain: (port: string) =>
    `The request to ${port} was plain HTTP, which would show the value to the network. Use https, or name that port in --host.`,
  otherHost: () => 'The request named another host than it was connected to, so it was not sent.',
  coding: () => 'The reply is compressed in a way that Skillyard cannot search for the value, so it was withheld.',
  partial: () =>
    'The reply is a part of a file that Skillyard cannot search for the value, so it was withheld. Ask for the whole file.',
  pinned: () =>
    `Skillyard answers in that host's place, and the program accepts only its own list of certificates. Have it read SSL_CERT_FILE, or ${UNSEAL}.`,
  unverified: (code: string) => (port: string) =>
    `No verified TLS connection could be made to ${port} (${code}), so nothing was sent. If its certificate is from your own authority, name that in NODE_EXTRA_CA_CERTS.`,
};
