include { CHECK_SHEET ; CHECK_SHEET as LIST_FILES } from '../../modules/local/check_sheet'
include { notedCause } from '../../modules/local/failures'
include { stampOf } from '../../modules/local/shell'
include { runOptions } from './parameters'

def readJson(path) {
    new groovy.json.JsonSlurperClassic().parseText(path.getText('UTF-8'))
}

// The files are listed first, so that they can be mounted for the check, and so that a change to one repeats it.
workflow SAMPLE_SHEET {
    take:
    sheet

    main:
    def options = groovy.json.JsonOutput.toJson(runOptions())
    def base = workflow.launchDir.toString()
    LIST_FILES(sheet.map { path -> [path, options, [], [stampOf(path)]] }, base, 'files')
    def listed = LIST_FILES.out.json.map { path, json -> [path, readJson(json)] }
    CHECK_SHEET(listed.map { path, files -> [path, options, files, ([path] + files).collect { name -> stampOf(name) }] }, base, 'plan')

    def planned = CHECK_SHEET.out.json
        .ifEmpty { error(notedCause('.sheet')) }
        .flatMap { _path, json ->
            def plan = readJson(json)
            plan.warnings.each { warning -> log.warn(warning) }
            plan.samples
        }

    emit:
    samples = planned
}
