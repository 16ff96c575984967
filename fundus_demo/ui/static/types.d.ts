// What the scripts and the server tell each other. views.py, listing.py and deciding.py are the other side.

/** x and y, in the photograph's pixels. */
type Point = number[];
/** `uncut` is the cup as it was before the disc was pushed over it. */
type Outlines = { disc: Point[] | null; cup: Point[] | null; uncut?: Point[] };
/** `box` is left, top, right and bottom. */
type Picture = { src: string; box: [number, number, number, number] };
type Pictures = { turn: number; whole: Picture; close: Picture | null; disagreement: string };
type Judgement = "accepted" | "rejected" | null;

/** What an action is about: a photograph, the version of it that was on the screen, and which look at it that was. */
type Subject = { id: number; key: string; name: string; version?: string; turn?: number; look?: string };

type View = Subject & {
  headline: string;
  verdict: Judgement;
  beforeTurning?: string;
  /** Why it cannot be accepted. */
  unacceptable?: string;
  meaning?: string;
  measures?: string;
  eye?: string;
  scale?: string;
  model?: Outlines | null;
  outlines?: Outlines | null;
  start?: Outlines;
  drawnIn?: string | null;
  rivals?: string;
  fovea?: Point | "absent" | null;
  pictures?: Pictures;
};

/** One look at one photograph. Nothing in it outlives the look. */
type Look = {
  id: string;
  since: number;
  view: View;
  pictures?: Pictures;
  editing: false | "by default" | "by choice";
  back: (Outlines | null)[];
  forth: (Outlines | null)[];
  /** Without a close-up, the editor shows the whole photograph. */
  close?: Picture | null;
  /** A scale that is not entered yet. */
  typed?: string;
  /** The list of eyes was opened for this photograph. */
  choosing?: boolean;
  tool?: string;
  draft?: Outlines | null;
  placing?: boolean;
  turnedAt?: number;
  waiting?: boolean;
};

type Row = { id: number; key: string; html: string };

/** What gr.HTML gives its script. */
type Gradio = {
  props: { value: any };
  server: { answer: (call: object) => Promise<{ answer?: any; refused?: string; expired?: true } | undefined> };
  trigger: (event: string, data?: object) => void;
  watch: (prop: string, listener: () => void) => void;
};
