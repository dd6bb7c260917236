import type { Call } from "../../frame/emulator.ts";
import { badRequest, bodyOf, type GcpService, route } from "../api.ts";
import { grantedPermissions } from "../iam/policy.ts";
import { projectNamed, projects } from "./project.ts";

const base = "/cloudbilling/v1";

function billingInfo(call: Call): object {
  const { project, billingAccount } = projectNamed(call, call.param("project"));
  return {
    name: `projects/${project.projectId}/billingInfo`,
    projectId: project.projectId,
    billingAccountName: billingAccount ?? "",
    billingEnabled: billingAccount !== undefined,
  };
}

function checked(account: string): string {
  if (/^billingAccounts(\/[0-9A-F]{6})(-[0-9A-F]{6}){2}$/.test(account)) return account;
  throw badRequest("Request contains an invalid argument.");
}

function link(call: Call): object {
  const row = projectNamed(call, call.param("project"));
  const account = bodyOf(call).billingAccountName;
  projects(call).set(row.project.projectId, {
    ...row,
    billingAccount: account ? checked(`${account}`) : undefined,
  });
  return billingInfo(call);
}

export const billing: GcpService = {
  endpoints: { CLOUD_BILLING: `${base}/` },
  routes: [
    route("cloudbilling.projects.getBillingInfo", `GET ${base}/projects/{project}/billingInfo`, billingInfo),
    route("cloudbilling.projects.updateBillingInfo", `PUT ${base}/projects/{project}/billingInfo`, link),
    route(
      "cloudbilling.billingAccounts.testIamPermissions",
      `POST ${base}/billingAccounts/{account}:testIamPermissions`,
      (call) => grantedPermissions(call, checked(`billingAccounts/${call.param("account")}`)),
      { write: false },
    ),
  ],
};
