/** What is true of every skill of one kind. Code outside a kind's folder asks for these, never for the kind's name. */
export interface Traits {
  /** It runs in a sandbox process, from a snapshot that has to be built. */
  readonly sandboxed?: true;
  /** Its folder holds the code that runs, which may call skills, emit events and use the cache. */
  readonly ownCode?: true;
  /** Its input is code that the caller wrote. Such a skill is offered to a model beside those that a search finds. */
  readonly callerCode?: true;
  /** It runs commands in a sandbox of its own making, with no snapshot. Other skills' scripts can be run with it. */
  readonly runsCommands?: true;
  /** Its runner starts and keeps its processes, outside the pools, and tries whether they load. */
  readonly ownProcesses?: true;
  /** Its output schema is another party's word for what it gives, so an output that strays from it is not refused. */
  readonly looseOutput?: true;
  readonly takesSecrets?: true;
  readonly usesNetwork?: true;
  /** `retry_policy` applies. Not so where the calls that it makes are retried, or the attempts would multiply. */
  readonly retried?: true;
  /** Its runner journals its progress, so it can go on after a crash, and knows which effects have happened. */
  readonly resumable?: true;
  /** It has side effects exactly when a skill that it calls has them. */
  readonly inheritsEffects?: true;
  /** It answers from data in the host, too quickly to be worth sending to a worker. */
  readonly instant?: true;
  /** SKILL.md alone declares it, with no skill.yaml. */
  readonly manualOnly?: true;
}
