/** Whether responses from this URL are safe from tampering on the network. */
export function isProtectedUrl(text: string): boolean {
  if (!URL.parse(text)) return false;
  const { protocol, hostname } = new URL(text);
  return protocol === 'https:' || (protocol === 'http:' && /^(localhost|\[::1\]|127(\.\d+){3})$/.test(hostname));
}
