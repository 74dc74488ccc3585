// What the router sends (see stream.py and parts.py), and what the page keeps.

interface SignInOptions {
  keys: boolean;
  oidc: OidcOptions | null;
}

interface OidcOptions {
  issuer: string;
  audience: string;
  client_id: string;
  scope: string | null;
  user_claim: string;
}

interface Session {
  owner: string; // the name under which this user's conversations are kept
  key: string | null; // that encrypts them, in base64
  name: string | null;
  suggestions: string[];
  review: "rated" | "all" | "off"; // which turns the operator may read
  writesUnasked: boolean; // some tool may write without an approval
}

/** Text, an element's beginning, or (null) its end. */
type ProseNode = string | [string, Record<string, string>?] | null;

interface StoredFile {
  name: string;
  token: string;
  seconds: number; // for which the link works, from when its part arrived
}

interface Column {
  name: string;
  type: string; // see core/columns.py, and core/cells.py for the form of its cells
  unit?: string;
  identifier?: boolean; // an id or a year, whose digits are not grouped
  zone?: string; // in which an instant is shown
}

interface ResultTable {
  columns: Column[];
  rows: (string | null)[][];
  size: number; // the rows that the router had, of which `rows` may be only the first
  total: number | null;
  complete: boolean;
  file?: StoredFile;
}

interface CallResult {
  ok: boolean;
  ms: number;
  preview: boolean; // a write was only validated
  output?: string;
  sql?: string;
  table?: ResultTable;
}

interface Write {
  tool: string;
  request: string;
  title: string;
  fields: { path: string[]; text: string; literal: boolean }[];
  positions?: number[]; // of its outcomes
  table?: WriteTable; // it runs once for each row, and `fields` are what the rows share
}

interface WriteTable {
  sent: string[];
  about: string[]; // columns that only name the record
  rows: string[][];
}

interface Outcome {
  tool: string;
  record?: string; // names its row, in a write for each row
  verdict: "done" | "failed" | "unknown" | "skipped";
  error: string | null;
}

interface ProposalRecord {
  state: "waiting" | "running" | "settled" | "declined" | "withdrawn" | "expired";
  seconds: number;
  outcomes?: Outcome[];
}

/** "unheard" was approved, and the router has not been reached since. The router has no record of
 * one that is "gone", or of one that is "unknown", which was approved first. */
type ProposalState = ProposalRecord["state"] | "unheard" | "gone" | "unknown";

interface Arrived {
  at: number; // by this computer's clock
}

interface ProsePart {
  type: "prose";
  nodes: ProseNode[];
}

interface CallPart extends Arrived {
  type: "call";
  id: string;
  name: string;
  arguments: string;
  result?: CallResult;
}

interface ProposalPart extends Arrived {
  type: "proposal";
  code: string;
  seconds: number;
  writes: Write[];
  state?: ProposalState; // "waiting" when absent
  outcomes?: Outcome[];
}

interface FilePart extends Arrived {
  type: "chart" | "export";
  title: string;
  rows: number;
  complete: boolean;
  file: StoredFile;
  image?: string | null; // a chart as a data URL, which outlives its link. Null if it is lost
}

interface QuestionPart {
  type: "question";
  text: string;
  options: string[];
}

type RouterPart =
  | ProposalPart
  | QuestionPart
  | FilePart
  | ({ type: "table"; text: string } & ResultTable)
  | { type: "verified"; text: string }
  | { type: "outcome"; writes: Outcome[] }
  | { type: "notice" | "failure"; key: string; text: string };

type Part = ProsePart | CallPart | RouterPart;

/** With `show_tools` off, a call and its result come without their details. */
type TurnEvent =
  | { type: "start"; id: string; intent: string; code: string | null }
  | { type: "text"; text: string; keep: number; nodes: ProseNode[] }
  | { type: "part"; text: string; part: RouterPart }
  | { type: "call"; writes: boolean; id?: string; name: string; arguments: string }
  | ({ type: "result"; id?: string } & CallResult)
  | { type: "end" };

interface Attachment {
  name: string;
  size: number;
  data: string; // as a data URL
}

interface Turn {
  id: string;
  at: number; // orders the turns of a chat
  revision: number; // grows with each save
  replaces: string[]; // the ids of earlier attempts, which go once this one is whole
  question: string;
  files: Attachment[];
  byButton: boolean; // a card's button sent it, so it is not shown as a message
  status: "running" | "done" | "stopped" | "broken" | "refused";
  text: string; // the answer as the model will read it again
  parts: Part[];
  calls: number; // that are running now
  problem?: string; // why it is not "done"
  requestId?: string;
  approves?: string; // the code of a proposal
  declines?: string;
  endsProse?: boolean; // the next text begins a new part
  wrote?: boolean;
  isRejected?: boolean; // for what the message holds, so it is left out of the history
  isDropped?: boolean;
  rating?: "up" | "down";
}

interface Summary {
  id: string;
  title: string;
  updated: number;
}

interface Draft {
  draft: string;
  attachments: Attachment[];
}

/** What is kept of one chat. Each entry is saved on its own. */
type Entries = Partial<Draft> & Record<`turn ${string}`, Turn | undefined>;

/** With no `iv`, it is not encrypted. */
interface Sealed {
  iv?: Uint8Array<ArrayBuffer>;
  data: ArrayBuffer;
}

/** Format 2 has a plain `title`. */
type StoredSummary = Omit<Summary, "title"> & { owner: string; title?: string; sealed?: Sealed };

interface Change {
  id: string;
  isDeleted: boolean;
}

/** Who is signed in, and how their chats reach the page. */
interface User {
  session: Session;
  storage: import("./storage.js").ChatStorage;
  firstDraft: Draft; // of a chat that has no turn yet
  changed(chat: import("./chat.js").Chat): void;
  saved(): void;
  signedOut(reason: string): void;
}

/** An element, and the function that brings it up to date. */
interface View {
  node: HTMLElement;
  update(): void;
}
