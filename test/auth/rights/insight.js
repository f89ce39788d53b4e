const identified = { anonymous: 401, roleless: 200, member: 200, approver: 200, admin: 200 };
const adminsAlone = { anonymous: 401, roleless: 404, member: 404, approver: 404, admin: 200 };

export default {
  listHealth: { outcomes: identified },
  showSkillHealth: { outcomes: adminsAlone, subject: 'payroll' },
  showSkillStats: { outcomes: adminsAlone, subject: 'payroll' },
  showOverview: { outcomes: identified },
  showCallTree: { outcomes: adminsAlone, subject: '{call}', showsCallTo: ['admin'] },
};
