export const CALLS = {
  // Calls
  Calls: '调用',
  'Every call, newest first.': '全部调用，最新的在前。',
  'Your calls, newest first.': '你的调用，最新的在前。',
  Caller: '调用方',
  'Any outcome': '全部结果',
  'No call matches': '没有匹配的调用',
  'No calls yet': '还没有调用',
  'Try a skill': '试运行一个技能',
  'Called by another skill': '由其他技能发起',
  Outcome: '结果',
  Duration: '耗时',
  Started: '开始时间',
  Queued: '排队中',
  Waiting: '等待中',
  Running: '运行中',
  Done: '已结束',
  Succeeded: '成功',
  Degraded: '已降级',
  Replayed: '重放',
  'Stop the call': '停止调用',
  'Stop this call of {skill}?': '停止对 {skill} 的这次调用？',
  Waterfall: '瀑布图',
  'Starts at {time}': '开始于 {time}',
  'Only the first {n} calls are shown.': '只显示前 {n} 次调用。',
  'Input and result': '输入与结果',
  'The log does not keep these, unless the operator sets call_log.payloads.':
    '除非开启 call_log.payloads，调用日志不保存输入和结果。',
  Attempts: '尝试次数',
  'Called by': '上级调用',
  'Waits for': '正在等待',
  'Call id': '调用 ID',
  'Any error code': '全部错误码',
  'Any failure': '任何失败',
  'To be settled': '待确认结果',
  'Settled by a person': '已人工确认',
  'Settled: took effect': '人工确认：已生效',
  'Settled: no effect': '人工确认：未生效',
  'A change that it has begun may still take effect.': '已经开始的变更仍可能生效。',
  'It was told to stop, and ends once what it has begun is finished or settled.':
    '已要求停止。已开始的部分结束或经人工确认后，它才会结束。',
  'The log does not keep the input, unless the operator sets call_log.payloads.':
    '除非开启 call_log.payloads，调用日志不保存输入。',
  'Output schema': '输出结构',
  'Its outcome was unknown. On {time}, {who} recorded that it took effect, and gave the result.':
    '其结果原本未知。{who} 于 {time} 确认它已生效，并填写了结果。',
  'Its outcome was unknown. On {time}, {who} recorded that it had no effect.':
    '其结果原本未知。{who} 于 {time} 确认它未生效。',
  'It had no key': '没有幂等键',
  'Its input was not stored.': '其输入未被保存。',
  'There is no output schema, so any output fits.': '没有输出结构，任何输出均可。',
  'Its input is too long to list, or was not stored.': '其输入过长而未列出，或未被保存。',
  'A workflow or script counts as one call. Calls that skills made, and that these figures leave out: {n}':
    '一个工作流或脚本计为一次调用。由技能发起、未计入这些数字的调用：{n} 次',
  'From day': '开始日期',
  'To day': '结束日期',
  'No message is kept for these.': '这些错误没有保存消息。',
  'Trace id': '链路 ID',

  // Approvals
  Approvals: '审批',
  'Calls that wait for a person. Each runs once, with exactly the input shown.':
    '等待人工审批的调用。批准后只执行一次，输入与此处所示完全一致。',
  'Open the call': '查看调用',
  'Nothing waits for your approval': '没有待你审批的调用',
  Reject: '驳回',
  'Reject this call of {skill}?': '驳回对 {skill} 的这次调用？',
  'The caller is told this.': '调用方会看到此内容。',
  'Approve and run': '批准并执行',
  'Run {skill} for {caller}?': '为 {caller} 执行 {skill}？',
  Requested: '申请时间',
  Expires: '过期时间',
  'Unknown outcomes': '结果未知的调用',
  'These were cut short after they may have changed something. Check the other system, then say what happened.':
    '这些调用中断时可能已产生变更。请先到对方系统核实，再确认结果。',
  'An identical call, {id}, may already have taken effect, and nobody has settled it.':
    '相同的调用 {id} 可能已经生效，且尚未有人确认其结果。',
  'Idempotency key': '幂等键',
  'Nothing to settle': '没有待确认的调用',
  Settle: '确认结果',
  'It took effect': '已生效',
  'It had no effect': '未生效',
  'Settle this call of {skill} as succeeded?': '确认对 {skill} 的这次调用已成功？',
  'Settle this call of {skill} as failed?': '确认对 {skill} 的这次调用已失败？',
  "JSON that fits the skill's output schema. A repeat of the call gets it.":
    '符合该技能输出结构的 JSON，重复调用会得到它。',
  'The call may then be made again. If it did take effect, that would happen twice.':
    '确认后可以再次调用。如果其实已生效，就会重复执行。',
  'You may approve a call only if one of your roles ({roles}) has its skill under "approve" in skillyard.yaml.':
    '只有当你的某个角色（{roles}）在 skillyard.yaml 的 approve 中列出了该技能，你才能批准对它的调用。',
  'Your call of {skill} waits. Nobody may approve their own call.':
    '你对 {skill} 的调用正在等待。任何人都不能批准自己的调用。',
  'It runs at once. An approval cannot be taken back.': '批准后立即执行，且无法撤回。',
  'This is your own call, so someone else must approve it. You may reject it.':
    '这是你自己的调用，须由他人批准。你可以驳回它。',
  'You rejected the call of {skill}. Nothing ran.': '你已驳回对 {skill} 的调用，没有执行任何操作。',
  'Your decision did not count: someone else decided on the call of {skill}, or it ended first.':
    '你的决定没有生效：{skill} 的这次调用已由他人处理，或已先行结束。',
  'This skill, or one that it uses, has changed since the call was made, so approving it would run nothing. Its caller must call again.':
    '发起调用后，该技能或它使用的技能已有变更，批准也不会运行。调用方须重新调用。',
  'You approved the call of {skill}. It has not ended yet.': '你已批准对 {skill} 的调用，它尚未结束。',
  'You approved the call of {skill}, and it ran.': '你已批准对 {skill} 的调用，它已执行。',
  'You approved the call of {skill}. It was cut short, and may have taken effect.':
    '你已批准对 {skill} 的调用。它中途中断，可能已经生效。',
  'Nothing ran: {skill}, or a skill that it uses, has changed since approval was asked for. Its caller must call again.':
    '没有执行：申请审批后，{skill} 或它使用的技能已变更。调用方需要重新调用。',
  'The call of {skill} stopped at a skill that this approval does not cover.':
    '对 {skill} 的调用在本次审批未涵盖的技能处停止。',
  'You approved the call of {skill}, but it could not begin. Nothing ran.':
    '你已批准对 {skill} 的调用，但它未能开始，没有执行任何操作。',
  'You approved the call of {skill}, and it failed.': '你已批准对 {skill} 的调用，但执行失败。',
} as const;
