/** Something wrong in a file that a user wrote. */
export interface Problem {
  severity: 'error' | 'warning';
  /** Relative to the project. */
  file: string;
  line?: number;
  message: string;
  fix?: string;
}

export function formatProblem({ file, line, message, fix }: Problem): string {
  return `${file}${line === undefined ? '' : `:${line}`}: ${message}${fix ? ` ${fix}` : ''}`;
}
