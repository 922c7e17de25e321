include { DEMO_BATCH } from '../modules/local/demo_batch'
include { FAIL_BATCH } from '../modules/local/fail_batch'
include { notedCause } from '../modules/local/failures'
include { OVERVIEW } from '../modules/local/overview'
include { localPath } from '../modules/local/shell'
include { SUBMIT } from '../modules/local/submit'
include { isOn } from '../subworkflows/local/parameters'
include { SAMPLE_SHEET } from '../subworkflows/local/sample_sheet'
include { STANDALONE } from '../subworkflows/local/standalone'

// What an earlier batch made of a sample that has now failed must not pass for its result.
def setAside(name) {
    def stale = localPath(params.outdir).resolve('samples').resolve(name)
    if (stale.exists()) {
        def shelf = localPath(params.outdir).resolve('superseded').resolve(workflow.runName)
        shelf.mkdirs()
        java.nio.file.Files.move(stale, shelf.resolve(name))
    }
}

// The overview's manifest, in the sheet's order, and the run folders to which it refers by position.
def listOutcomes(samples, results) {
    def folders = results.collectEntries { meta, files -> [(meta.id): files[0].parent] }
    def finished = samples.collect { meta -> meta.id }.findAll { id -> folders.containsKey(id) }
    def manifest = samples.collect { meta ->
        folders.containsKey(meta.id)
            ? [name: meta.name, folder: finished.indexOf(meta.id), link: '../samples/' + meta.name]
            : [name: meta.name, failure: notedCause(meta.id)]
    }
    manifest.findAll { entry -> entry.failure }.each { entry -> setAside(entry.name) }
    [manifest, finished.collect { id -> folders[id] }]
}

workflow COSIFT {
    main:
    def sheet = isOn(params.demo)
        ? DEMO_BATCH().map { folder -> folder.resolve('samples.csv').toString() }
        : channel.of(localPath(params.input).toString())
    def samples = SAMPLE_SHEET(sheet)
    def results = isOn(params.standalone) ? STANDALONE(samples) : SUBMIT(samples)

    def outcomes = samples.map { meta -> [planned: meta] }
        .mix(results.map { result -> [result: result] })
        .collect()
        .map { items -> listOutcomes(items.findResults { item -> item.planned }, items.findResults { item -> item.result }) }
    OVERVIEW(outcomes)

    def complaint = OVERVIEW.out.said.flatMap { manifest, said ->
        def failed = manifest.findAll { entry -> entry.failure }
        log.info("\n${said.readLines('UTF-8').first()}\nOverview: ${params.outdir}/overview/overview.html")
        def causes = failed.collect { entry -> "\n${entry.name}: ${entry.failure}" }.join('')
        failed ? ["${failed.size()} of ${manifest.size()} samples failed:${causes}\n".toString()] : []
    }
    FAIL_BATCH(complaint)
}
