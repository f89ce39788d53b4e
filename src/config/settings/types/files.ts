export interface FileSettings {
  files: {
    /** One file. */
    max_bytes: number;
    /** All files of one caller, and of the project. */
    caller_bytes: number;
    total_bytes: number;
    expire_hours: number;
    /** The scratch folder of one process. */
    scratch_bytes: number;
  };
}

const GIB = 1024 ** 3;

export const FILE_DEFAULTS: FileSettings = {
  files: { max_bytes: 2 * GIB, caller_bytes: 8 * GIB, total_bytes: 20 * GIB, expire_hours: 48, scratch_bytes: GIB },
};
