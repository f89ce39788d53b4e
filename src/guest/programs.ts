/** Whether this guest is the first process of a tree. It must know as it boots, before it hears of its skill. */
export const MAY_START_PROGRAMS = process.env.SKILLYARD_PROGRAMS !== undefined;

delete process.env.SKILLYARD_PROGRAMS;
