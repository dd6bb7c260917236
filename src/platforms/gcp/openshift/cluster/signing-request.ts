import { type AltName, CertificationRequest, Extensions } from "pkijs";

/** What a PKCS #10 request asks to have certified. */
export interface Claim {
  /** Every attribute of the subject, as `CN=…`, `O=…`, or with its OID. Sorted. */
  subject: string[];
  /** Each as `DNS:…` or `IP:…`; any other kind as `other`. */
  alternativeNames: string[];
}

const attributeNames: Record<string, string> = { "2.5.4.3": "CN", "2.5.4.10": "O" };
const extensionRequest = "1.2.840.113549.1.9.14";
const subjectAltName = "2.5.29.17";

/** The numbers are those of GeneralName in RFC 5280. */
function nameOf({ type, value }: AltName["altNames"][number]): string {
  if (type === 2) return `DNS:${String(value).toLowerCase()}`;
  return type === 7 ? `IP:${(value.valueBlock.valueHexView as Uint8Array).join(".")}` : "other";
}

/** Reads a CSR's `spec.request`. Undefined unless it is exactly one request: Kubernetes would sign only the first. */
export function readClaim(request: string): Claim | undefined {
  const pem = Buffer.from(request, "base64").toString("latin1").trim();
  const body = /^-----BEGIN CERTIFICATE REQUEST-----([\sA-Za-z0-9+/=]+)-----END CERTIFICATE REQUEST-----$/.exec(
    pem,
  )?.[1];
  if (!body) return undefined;
  try {
    const { subject, attributes = [] } = CertificationRequest.fromBER(new Uint8Array(Buffer.from(body, "base64")));
    const alternativeNames = attributes
      .filter(({ type }) => type === extensionRequest)
      .flatMap(({ values }) => values.flatMap((schema) => new Extensions({ schema }).extensions))
      .filter(({ extnID }) => extnID === subjectAltName)
      .flatMap(({ parsedValue }) =>
        parsedValue.parsingError ? ["other"] : (parsedValue as AltName).altNames.map(nameOf),
      );
    const parts = subject.typesAndValues.map(
      ({ type, value }) => `${attributeNames[type] ?? type}=${value.valueBlock.value}`,
    );
    return { subject: parts.sort(), alternativeNames };
  } catch {
    return undefined;
  }
}
