include { mounts ; quote } from './shell'
include { retryOrNote } from './failures'

process CHECK_SHEET {
    label 'process_single'
    errorStrategy { retryOrNote(task, '.sheet') }
    containerOptions { mounts([sheet] + files) }
    publishDir "${params.outdir}/pipeline_info", mode: 'copy', overwrite: true, pattern: '{plan.json,versions.yml}'

    input:
    tuple val(sheet), val(options), val(files), val(stamps)
    val base
    val shown

    output:
    tuple val(sheet), path("${shown}.json"), emit: json
    path 'versions.yml', emit: versions

    script:
    """
    cosift check-sheet ${quote(sheet)} --options ${quote(options)} --base ${quote(base)} \\
        --print ${shown} > ${shown}.json
    cosift --version | sed 's/, version/:/' > versions.yml
    """
}
