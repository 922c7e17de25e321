include { ADVANCE as START } from '../../modules/local/advance'
include { workAnchor } from '../../modules/local/shell'
include { ROUND as ROUND_1 ; ROUND as ROUND_2 ; ROUND as ROUND_3 ; ROUND as ROUND_4 } from './round'
include { ROUND as ROUND_5 ; ROUND as ROUND_6 ; ROUND as ROUND_7 ; ROUND as ROUND_8 } from './round'

// Nothing here knows the stages: `cosift stage advance` says what is due. A workflow cannot loop, so the rounds are
// written out. The last leaves nothing over, and a test checks that there are enough to scatter every stage.
workflow STANDALONE {
    take:
    samples

    main:
    def width = params.tasks_per_part.toString().toInteger()
    START(samples.map { meta -> [meta, []] }, workAnchor(), width)
    ROUND_1(START.out.unfinished, width)
    ROUND_2(ROUND_1.out.unfinished, width)
    ROUND_3(ROUND_2.out.unfinished, width)
    ROUND_4(ROUND_3.out.unfinished, width)
    ROUND_5(ROUND_4.out.unfinished, width)
    ROUND_6(ROUND_5.out.unfinished, width)
    ROUND_7(ROUND_6.out.unfinished, width)
    ROUND_8(ROUND_7.out.unfinished, 0)

    emit:
    START.out.results
        .mix(ROUND_1.out.results, ROUND_2.out.results, ROUND_3.out.results, ROUND_4.out.results)
        .mix(ROUND_5.out.results, ROUND_6.out.results, ROUND_7.out.results, ROUND_8.out.results)
}
