include { ADVANCE } from '../../modules/local/advance'
include { RUN_PART } from '../../modules/local/run_part'

// Scatter the parts that are due, gather them, and advance. A sample goes on as soon as its own parts are done.
workflow ROUND {
    take:
    waiting
    tasks_per_part

    main:
    def parts = waiting.flatMap { meta, history, step, listing ->
        def lines = listing.readLines()
        lines.withIndex().collect { tasks, index -> [meta, [tasks: tasks, number: index + 1, count: lines.size()], history + [step]] }
    }
    RUN_PART(parts)

    // A sample with a failed part never fills its group, and drops out here.
    def gathered = RUN_PART.out.step
        .map { meta, part, step -> [groupKey(meta.id, part.count), [id: meta.id, number: part.number, step: step]] }
        .groupTuple()
        .map { _key, done -> [done[0].id, done.toSorted { part -> part.number }.collect { part -> part.step }] }
        .join(waiting.map { meta, history, step, _listing -> [meta.id, meta, history + [step]] })
        .map { _id, steps, meta, history -> [meta, history + steps, history + steps] }
    ADVANCE(gathered, tasks_per_part)

    emit:
    results = ADVANCE.out.results
    unfinished = ADVANCE.out.unfinished
}
