/** Whether a call failed for lack of an account, for a refused credential, or for a service that was down. */
export const errorReasons: string[] = ['ALTER TABLE calls ADD COLUMN error_reason TEXT'];
