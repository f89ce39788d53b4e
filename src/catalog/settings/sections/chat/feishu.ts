import * as z from 'zod';
import { approvalKeys, sharedChatKeys } from './shared.js';

export const feishuSchema = z.strictObject({ ...sharedChatKeys, ...approvalKeys });
