import type { Problem } from '../../core/problem.js';

export interface TestCase {
  name: string;
  kind: 'example' | 'boundary' | 'invalid' | 'file';
  ok: boolean;
  /** It gave no verdict, and does not fail the skill. */
  skipped?: true;
  /** Why it failed or was skipped. */
  message?: string;
  /** What the code logged, for a case that failed. */
  logs?: string[];
  duration_ms: number;
}

export interface Coverage {
  covered: number;
  lines: number;
  files: { file: string; covered: number; lines: number; missed: number[] }[];
}

export interface Latency {
  calls: number;
  p50_ms: number;
  p95_ms: number;
  goal_ms: number;
}

export interface SkillReport {
  id: string;
  version: string;
  folder: string;
  ok: boolean;
  problems: Problem[];
  cases: TestCase[];
  coverage?: Coverage;
  latency?: Latency;
}

export interface ProjectReport {
  ok: boolean;
  /** Those of no one skill. */
  problems: Problem[];
  skills: SkillReport[];
}
