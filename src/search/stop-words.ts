const ENGLISH = `
  a an the this that these those each every either neither some any all both such other another own same
  i me my mine myself we us our ours ourselves you your yours yourself he him his himself she her hers herself
  it its itself they them their theirs themselves what which who whom whose when where why how
  something anything someone anyone
  am is are was were be been being have has had having do does did doing
  can cannot could will would shall should may might must
  and but or nor so yet if then than because as while whether although though also too very just only really
  of at by for with about against between into through during to from in on over under within upon via per
  again further once here there more most much many few no not
  hi hello hey please kindly thanks thank want wants need needs like help let tell give know able`;

const CHINESE =
  '的 了 着 是 在 和 与 或 及 我 你 您 他 她 它 们 这 那 吗 呢 吧 啊 请 帮 想 把 个 一 我们 我想 帮我 请问 一下 一个 可以';

/** Words that shape a sentence or make it a request, and say nothing of its subject. */
export const STOP_WORDS: ReadonlySet<string> = new Set(`${ENGLISH} ${CHINESE}`.trim().split(/\s+/));
