#let data = json(bytes(sys.inputs.data))
#let (muted, rule, accent, warning) = (rgb("#5b6673"), rgb("#d5dae0"), rgb("#2f6b4f"), rgb("#9a5b00"))

#set document(title: data.title)
#set text(
  font: ((name: "Noto Sans", covers: "latin-in-cjk"), "Noto Sans SC", "Noto Sans"),
  size: 9.5pt,
  lang: data.language,
)
#set text(font: ("Noto Sans", "Noto Sans SC")) if data.language != "zh"
#set page(
  paper: "a4",
  margin: (x: 18mm, top: 20mm, bottom: 20mm),
  header: align(right, text(8.5pt, warning, weight: "bold", data.stamp)),
  footer: context text(8pt, muted, grid(
    columns: (1fr, auto),
    gutter: 1em,
    data.footer, counter(page).display("1 / 1", both: true),
  )),
)
#show heading: set block(above: 1.6em, below: 0.8em)
#show heading.where(level: 1): set text(12.5pt, accent)
#show heading.where(level: 2): set text(10pt)

#let cell(value) = if value == none { text(muted, "–") } else { str(value) }

#let draw = (
  Heading: it => heading(level: it.level, it.text),
  Paragraph: it => if it.small { block(sticky: it.leads, text(8pt, muted, it.text)) } else { par(it.text) },
  Notice: it => block(width: 100%, fill: rgb("#fff6e5"), stroke: (left: 2pt + warning), inset: 8pt, it.text),
  Facts: it => grid(
    columns: (auto, 1fr),
    column-gutter: 1.5em,
    row-gutter: 0.7em,
    ..it.pairs.map(((name, value)) => (text(muted, name), cell(value))).flatten(),
  ),
  Table: it => layout(room => {
    let count = it.headers.len()
    set text(if count > 10 { 7pt } else { 8.5pt })
    let padded(padding, rows) = table(
      columns: count,
      align: (x, y) => if x in it.text_columns { left } else { right } + if y == 0 { bottom } else { top },
      inset: (x: padding, y: 4pt),
      stroke: (x, y) => (bottom: if y == 0 { 0.7pt + muted } else { 0.3pt + rule }),
      table.header(..it.headers.map(name => text(muted, weight: "bold", name))),
      ..rows.flatten().map(cell),
    )
    // Spare width is shared out between the columns. The longest text of each stands for its column.
    let longest = range(count).map(x => it.rows.fold("", (best, row) => {
      let held = if row.at(x) == none { "" } else { str(row.at(x)) }
      if held.len() > best.len() { held } else { best }
    }))
    let spare = (room.width - measure(padded(0pt, (longest,))).width) / (2 * count)
    block(breakable: it.rows.len() > 12, padded(calc.max(3pt, calc.min(spare - 0.5pt, 16pt)), it.rows))
  }),
  Figure: it => block(breakable: false, {
    block(below: 0.6em, image(bytes(it.svg), format: "svg", width: it.width_pct * 1%))
    text(8pt, muted, it.caption)
  }),
)

#block(below: 0.9em, text(18pt, weight: "bold", data.title))
#block(below: 1.6em, text(11pt, muted, data.subtitle))
#for each in data.blocks { draw.at(each.type)(each) }
