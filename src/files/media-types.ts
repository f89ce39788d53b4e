import { extname } from 'node:path';

const OFFICE = 'application/vnd.openxmlformats-officedocument';
/** The types that tools most often ask about. */
const TYPES = new Map([
  ['.csv', 'text/csv'],
  ['.docx', `${OFFICE}.wordprocessingml.document`],
  ['.gif', 'image/gif'],
  ['.html', 'text/html'],
  ['.jpg', 'image/jpeg'],
  ['.jpeg', 'image/jpeg'],
  ['.json', 'application/json'],
  ['.md', 'text/markdown'],
  ['.mp3', 'audio/mpeg'],
  ['.pdf', 'application/pdf'],
  ['.png', 'image/png'],
  ['.pptx', `${OFFICE}.presentationml.presentation`],
  ['.svg', 'image/svg+xml'],
  ['.txt', 'text/plain'],
  ['.wav', 'audio/wav'],
  ['.webp', 'image/webp'],
  ['.xlsx', `${OFFICE}.spreadsheetml.sheet`],
  ['.zip', 'application/zip'],
]);

export function typeOfName(name: string): string | undefined {
  return TYPES.get(extname(name).toLowerCase());
}

/** With its dot. Empty for a type that is not known. */
export function extensionOf(mediaType: string): string {
  const [essence] = mediaType.toLowerCase().split(';');
  return [...TYPES].find(([, type]) => type === essence)?.[0] ?? '';
}
