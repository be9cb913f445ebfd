#let data = json("data.json")
#let muted = rgb("#56626d")
#let ink = rgb("#1b232b")
#let accent = rgb("#16324f")
#let shade = rgb("#f1f4f7")
#let hairline = 0.5pt + rgb("#c8cfd6")

// A file name has no spaces to break a line at, so a long word is split into chunks.
#let long-word = regex("\S{25,}")
#let split-word(word) = word.text.clusters().chunks(6).map(chunk => chunk.join())
#let user-text(value) = if value.contains(regex("[\u{0590}-\u{08ff}\u{fb1d}-\u{fdff}\u{fe70}-\u{fefc}]")) {
  // typst reorders right-to-left text only within one run, so zero-width spaces separate the chunks. A bidirectional
  // isolate gives each line the direction of its first letter.
  let lines = value.replace(long-word, word => split-word(word).join("\u{200b}")).split("\n")
  lines.map(line => "\u{2068}" + line + "\u{2069}").join("\n")
} else {
  // Boxes add no characters, so a search of the PDF still finds the name.
  show long-word: word => split-word(word).map(box).join()
  value
}
#let grade-badge(name) = {
  let grade = data.grades_by_name.at(name)
  box(fill: rgb(grade.colour), radius: 2.5pt, inset: (x: 4pt, y: 3pt), baseline: 3pt, text(white, 7.5pt, weight: "bold", grade.title))
}
#let property-table(rows) = table(columns: (32mm, 1fr), ..rows.map(((name, value)) => (text(muted, name), user-text(value))).flatten())
#let list-table(names, rows, ..options) = {
  set text(7.5pt)
  table(
    fill: (_, row) => if row == 0 { shade }, ..options,
    table.header(..names.map(name => text(muted, weight: "bold", name))), ..rows.flatten(),
  )
}
#let notice(body) = block(width: 100%, fill: rgb("#fff6d6"), stroke: (left: 2.5pt + rgb("#c79a00")), inset: 7pt, spacing: 5pt, body)
#let caption(body) = text(7pt, muted, body)
#let get-reading(fault, index) = fault.observations.first().readings.at(index).last()

// Returns the thermogram of `observation` with its markers and colour scale, as large as the limits allow.
#let thermogram-figure(observation, max-width, max-height, label-size: 6.5pt) = {
  let frame = data.frames.at(observation.file)
  let pixel-size = calc.min(max-width / frame.width, max-height / frame.height)
  let (width, height) = (pixel-size * frame.width, pixel-size * frame.height)
  let marker((x, y), shape, size) = for stroke in (2pt + black, 0.9pt + rgb("#5dff7a")) {
    place(top + left, dx: (x + 0.5) * pixel-size - size / 2, dy: (y + 0.5) * pixel-size - size / 2, shape(width: size, stroke: stroke))
  }
  let marker-size = calc.min(6mm, max-width / 9)
  grid(
    columns: (width, 2.4mm, auto), column-gutter: 1.2mm,
    box({
      image(frame.thermogram, width: width, height: height, fit: "stretch")
      marker(observation.peak, circle, marker-size)
      marker(observation.reference, square, marker-size * 0.4)
    }),
    rect(width: 2.4mm, height: height, fill: gradient.linear(..data.palette.rev().map(colour => rgb(..colour)), angle: 90deg, space: rgb)),
    context {
      set text(label-size)
      let overflow = strong(frame.overflow_label)
      let label-width = calc.max(..(overflow, ..frame.scale_labels).map(label => measure(label).width))
      box(width: label-width + 1pt, height: height, {
        place(dy: 1.2em, overflow)
        stack(spacing: 1fr, ..frame.scale_labels)
      })
    },
  )
}

#let other-observation(observation) = {
  let (maximum, _, difference, ..) = observation.readings.map(array.last)
  grid(
    columns: (auto, 1fr), column-gutter: 2mm,
    thermogram-figure(observation, 36mm, 27mm, label-size: 5pt),
    text(7pt)[
      #user-text(observation.file) \ #text(muted)[Maximum] \ *#maximum* \ #text(muted)[Difference] \ *#difference* \
      #text(rgb(data.grades_by_name.at(observation.grade).colour), weight: "bold", data.grades_by_name.at(observation.grade).title)
    ],
  )
}

#let fault-page(fault) = {
  let (best, ..others) = fault.observations
  let (frame, grade) = (data.frames.at(best.file), data.grades_by_name.at(fault.grade))
  // A photo of another observation shows the same fault.
  let photo-file = fault.observations.map(observation => observation.file).find(file => data.frames.at(file).photo != none)
  [#heading(level: 2)[Fault #fault.number#if fault.subject != "" [: #user-text(fault.subject)]] #label("fault-" + str(fault.number))]
  block(width: 100%, fill: rgb(grade.colour), inset: 7pt, radius: 2pt, text(white)[*#grade.title* #h(1fr) #user-text(grade.action)])
  if photo-file == none { thermogram-figure(best, 150mm, if others.len() > 0 { 76mm } else { 100mm }) } else {
    grid(
      columns: (auto, 1fr), column-gutter: 3mm, align: (left, right),
      thermogram-figure(best, 80mm, 76mm), layout(size => {
        let photo = image.with(data.frames.at(photo-file).photo)
        if measure(photo(width: size.width)).height > 76mm { photo(height: 76mm) } else { photo(width: size.width) }
      }),
    )
  }
  block(above: 5pt, caption[
    #user-text(best.file). The circle marks the fault and the square its reference.
    #if photo-file == none [No visible-light photo is available.] else if photo-file != best.file [The photo is of #user-text(photo-file).]
  ])
  block(width: 100%, fill: shade, inset: 8pt, radius: 2pt, grid(
    columns: best.readings.len(), column-gutter: 9mm, row-gutter: 5pt,
    ..best.readings.map(((name, _)) => text(7.5pt, muted, name)),
    ..best.readings.map(((_, value)) => text(13pt, weight: "bold", value)),
  ))
  par(best.reason)
  let review = (fault.review, fault.reviewer).filter(part => part != "").join(": ")
  text(8pt, property-table((..fault.properties, ..frame.properties, ("Review", review), ("Fault ID", fault.fault_id))))
  if others.len() > 0 {
    let omitted-count = fault.observation_count - fault.observations.len()
    heading(level: 3, outlined: false)[Other observations of fault #fault.number]
    for pair in others.chunks(2) { block(breakable: false, spacing: 3mm, grid(columns: (1fr, 1fr), column-gutter: 3mm, ..pair.map(other-observation))) }
    if omitted-count > 0 { caption[The workbook has #omitted-count more.] }
  }
}

#set document(title: (data.title, data.site).filter(name => name != "").join(": "), author: data.thermographer)
#set text(ink, font: data.font_families, fallback: false, size: 8.5pt, ligatures: false)
#set page(
  "a4", margin: (x: 18mm, top: 20mm, bottom: 18mm),
  header: context if counter(page).get().first() > 1 and data.review_notice != "" {
    align(right, text(7pt, rgb("#8a6d00"), weight: "bold")[Draft, not yet reviewed])
  },
  footer: context if counter(page).get().first() > 1 {
    set text(7pt, muted)
    let names = (data.company, data.title, data.site).filter(name => name != "").map(user-text)
    grid(columns: (1fr, auto), column-gutter: 4mm, names.join(" · "), counter(page).display("1 / 1", both: true))
  },
)
#set table(stroke: (bottom: hairline, top: none, x: none), inset: (x: 4pt, y: 4pt))
#show heading: set block(above: 18pt, below: 9pt)
#show heading: set text(accent)
#show heading.where(level: 1): set text(14pt)
#show heading.where(level: 2): set text(13pt)
#show heading.where(level: 3): set block(above: 11pt, below: 7pt)

#grid(
  columns: (1fr, auto), rows: 20mm, align: horizon, column-gutter: 6mm, text(13pt, accent, weight: "bold", user-text(data.company)),
  if data.has_logo { layout(_ => if measure(image("logo.png", height: 20mm)).width > 60mm { image("logo.png", width: 60mm) } else { image("logo.png", height: 20mm) }) },
)
#block(width: 100%, fill: accent, outset: (x: 18mm), inset: (y: 16mm), above: 6mm, below: 8mm, text(white, {
  block(text(26pt, weight: "bold", user-text(data.title)))
  if data.site != "" { block(above: 7mm, text(16pt, user-text(data.site))) }
}))
#if data.review_notice != "" { notice(strong(data.review_notice)); v(3mm) }
#text(9.5pt, property-table((..data.properties, ("Issued", data.issue_date))))
#v(6mm)
#text(12pt, accent, weight: "bold", data.result)
#table(
  columns: (auto, auto, 1fr), align: (right + horizon, horizon, horizon), inset: (x: 5pt, y: 6pt),
  ..data.grades.map(grade => (
    text(15pt, if grade.fault_count > 0 { rgb(grade.colour) } else { muted }, weight: "bold", if data.is_measured { str(grade.fault_count) } else [–]),
    grade-badge(grade.name), user-text(grade.action),
  )).flatten(),
)
#v(3mm)
#for warning in data.warnings { notice(warning) }

#pagebreak()
#if data.summary != "" [
  = Summary
  #user-text(data.summary)
]
= Conditions and method
#property-table(data.conditions)

= Faults
#if data.faults.len() == 0 { data.result } else {
  list-table(
    ("No.", "Asset, component and best view", "Maximum", "Difference", "Grade", "Review", "Page"),
    data.faults.enumerate().map(((index, fault)) => (
      str(fault.number),
      [#if fault.subject != "" [#user-text(fault.subject) \ ]#text(muted)[#user-text(fault.observations.first().file)#if fault.observation_count > 1 [ and #(fault.observation_count - 1) more]]],
      get-reading(fault, 0), get-reading(fault, 2), grade-badge(fault.grade), fault.review,
      if index < data.page_count { let target = label("fault-" + str(fault.number)); link(target, context str(locate(target).page())) } else [],
    )),
    columns: (auto, 1fr, auto, auto, auto, auto, auto), align: (right, left, right, right, left, left, right).map(side => side + horizon),
  )
}

#for fault in data.faults.slice(0, data.page_count) {
  pagebreak()
  fault-page(fault)
}

#if data.page_count > 0 { pagebreak() }
= Found normal
#if data.normal.len() == 0 [Nothing is listed as normal.] else [
  No fault was found in these assets and thermograms, under the conditions of this survey.
  #list-table(
    data.normal_columns, data.normal.map(row => row.map(user-text)),
    columns: (2fr, 3fr, 3fr, auto, 1.5fr), align: (left, left, left, right, left),
  )
]

#if data.rejected.len() > 0 [
  = Rejected in review
  #list-table(
    ("No.", "File", "Maximum", "Difference", "Comment"),
    data.rejected.map(fault => (
      str(fault.number), user-text(fault.observations.first().file), get-reading(fault, 0), get-reading(fault, 2), user-text(fault.comment),
    )),
    columns: (auto, 1fr, auto, auto, 1fr), align: (right, left, right, right, left),
  )
]

= Not inspected
Equipment that is in no thermogram was not inspected.
#if data.uninspected.len() > 0 [
  Nor were these:
  #list-table(("Item", "Status", "Cause"), data.uninspected.map(row => row.map(user-text)), columns: (1fr, auto, 1fr))
]

#block(breakable: false, above: 24pt)[
  = Signature
  #v(10mm)
  #grid(
    columns: (2fr, 1fr, 2fr), column-gutter: 8mm, inset: (y: 4pt), align: bottom,
    (data.thermographer, data.certificate).filter(line => line != "").map(user-text).join(linebreak()), [], [],
    ..("Thermographer", "Date", "Signature").map(name => grid.cell(stroke: (top: 0.7pt), text(muted, name))),
  )
]
