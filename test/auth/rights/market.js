const identified = (status) => ({ anonymous: 401, roleless: status, member: status, approver: status, admin: status });
const admins = (status) => ({ ...identified(403), admin: status });
const unknown = { outcomes: identified(404), subject: 'none' };

/** With no `market` settings. What roles and submitters may do is in test/extensions/market. */
export default {
  showMarket: { outcomes: { ...identified(200), anonymous: 200 } },
  submitPackage: { outcomes: admins(400), query: 'purpose=any', body: { no: 'package' } },
  submitManifest: { outcomes: admins(400), body: { manifest: {}, purpose: 'any' } },
  listSubmissions: { outcomes: identified(200) },
  showSubmission: unknown,
  showSubmittedFile: { ...unknown, query: 'path=skill.yaml' },
  downloadSubmission: unknown,
  withdrawSubmission: unknown,
  approveSubmission: { outcomes: admins(404), subject: 'none', body: { digest: 'any', basis: 'any' } },
  rejectSubmission: { outcomes: admins(404), subject: 'none', body: { reason: 'any' } },
  showSkillTable: { outcomes: admins(400), subject: 'payroll' },
  showSubmittedTable: { outcomes: admins(404), subject: 'none' },
  checkTable: { outcomes: admins(200), body: { manifest: {} } },
  listOffers: { outcomes: admins(200) },
  showOffer: { outcomes: admins(404), subject: 'payroll' },
  downloadOffer: { outcomes: admins(404), subject: 'payroll' },
};
