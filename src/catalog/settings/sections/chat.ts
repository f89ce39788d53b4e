import * as z from 'zod';

export const chatKeys = { chat: z.strictObject({}).optional() };
