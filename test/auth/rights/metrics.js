export default {
  scrapeMetrics: { outcomes: { anonymous: 403, roleless: 403, member: 403, approver: 403, admin: 200 } },
};
