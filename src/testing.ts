export {
  createMockSkillContext,
  type MockOptions,
  type MockSkillContext,
  type Recorded,
} from './authoring/testing/mock-context.js';
export type { MockFile } from './authoring/testing/mock-files.js';
