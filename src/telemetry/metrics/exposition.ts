export const CONTENT_TYPE = 'text/plain; version=0.0.4; charset=utf-8';

/** Label values are skill ids, error codes and fixed words, none of which needs escaping. */
export type Sample = [labels: Record<string, string>, value: number, suffix?: string];

/** One metric in Prometheus's text format. */
export function family(name: string, type: 'counter' | 'gauge' | 'histogram', help: string, samples: Sample[]): string {
  const lines = samples.map(([labels, value, suffix = '']) => {
    const pairs = Object.entries(labels).map(([label, text]) => `${label}="${text}"`);
    return `${name}${suffix}${pairs.length > 0 ? `{${pairs.join(',')}}` : ''} ${value}\n`;
  });
  return `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n${lines.join('')}`;
}
