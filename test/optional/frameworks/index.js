// Imported from here, these are the ES modules that a user's program gets.
export { convertToOpenAITool } from '@langchain/core/utils/function_calling';
export { generateText, stepCountIs } from 'ai';
export { MockLanguageModelV3 } from 'ai/test';
export { createAgent, FakeToolCallingModel } from 'langchain';
