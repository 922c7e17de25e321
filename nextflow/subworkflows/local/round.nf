include { ADVANCE } from '../../modules/local/advance'
include { RUN_PART } from '../../modules/local/run_part'
include { workAnchor } from '../../modules/local/shell'

// Scatter the parts that are due, gather them, and advance. A sample goes on as soon as its own parts are done.
workflow ROUND {
    take:
    waiting
    tasks_per_part

    main:
    def parts = waiting.flatMap { meta, step, listing ->
        def lines = listing.readLines()
        lines.withIndex().collect { tasks, index -> [meta, [tasks: tasks, number: index + 1, count: lines.size()], step] }
    }
    RUN_PART(parts, workAnchor())

    // A sample with a failed part never fills its group, and drops out here.
    def gathered = RUN_PART.out.step
        .map { meta, part, step -> [groupKey(meta.id, part.count), [id: meta.id, number: part.number, step: step]] }
        .groupTuple()
        .map { _key, done -> [done[0].id, done.toSorted { part -> part.number }.collect { part -> part.step }] }
        .join(waiting.map { meta, step, _listing -> [meta.id, meta, step] })
        .map { _id, steps, meta, step -> [meta, [step] + steps] }
    ADVANCE(gathered, workAnchor(), tasks_per_part)

    emit:
    results = ADVANCE.out.results
    unfinished = ADVANCE.out.unfinished
}
